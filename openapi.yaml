openapi: 3.1.0
info:
  title: gapcast
  summary: Imputes, classifies and forecasts time series with gaps.
  version: 0.2.0
paths:
  /impute:
    post:
      summary: Impute
      description: Fills the gaps, with an uncertainty map and calibrated intervals.
      operationId: impute
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ImputeAnswer'
            text/csv:
              schema:
                type: string
                format: binary
            text/tab-separated-values:
              schema:
                type: string
                format: binary
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema:
                type: string
                format: binary
            application/x-ndjson:
              schema:
                type: string
                format: binary
          headers:
            Gapcast-Model:
              description: 'With a table: the model''s name, percent-encoded.'
              schema:
                type: string
            Gapcast-Version:
              description: 'With a table: the bundle''s hash.'
              schema:
                type: string
            Gapcast-Notes:
              description: 'With a table: the notes, as a JSON list.'
              schema:
                type: string
        '400':
          description: The body cannot be read.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '401':
          description: The API key is absent or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '404':
          description: No such model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '408':
          description: The body stopped arriving.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '413':
          description: Past a size limit.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '415':
          description: An unknown Content-Type.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '422':
          description: Invalid content.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '429':
          description: The queue is full; see Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '503':
          description: Not ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
      parameters:
      - name: passes
        in: query
        description: With a table body. K masked passes, 2 to 64; 0 is the fast path.
          Timeflies ignores it.
        schema:
          maximum: 64
          minimum: 0
          type: integer
      - name: level
        in: query
        description: With a table body. The coverage of the intervals.
        schema:
          maximum: 0.99
          minimum: 0.5
          type: number
      - name: quantiles
        in: query
        description: With a table body. Adds these quantiles, from 0.005 to 0.995,
          such as 0.1,0.5,0.9.
        schema:
          type: string
      - name: horizon
        in: query
        description: With a table body. Steps ahead, or a time such as 2d. By default
          the model's, or all that known inputs cover.
        schema:
          type: string
      - name: holidays
        in: query
        description: With a table body. A public calendar to take as known inputs,
          such as DE or US-CA.
        schema:
          type: string
      - name: max_gap
        in: query
        description: With a table body. Gaps of more steps than this, or of a longer
          time, such as 6h, stay empty.
        schema:
          type: string
      - name: imputation
        in: query
        description: With a table body. Adds the `/impute` answer to a class or a
          UASA forecast.
        schema:
          type: boolean
      - name: anomalies
        in: query
        description: With a table body. Scores each reading, and names faults. Needs
          10 passes or more.
        schema:
          type: boolean
      - name: kinds
        in: query
        description: 'With a table body. By channel, as in kwh=counter: number, counter,
          angle or state. Else inferred.'
        schema:
          type: string
      - name: bounds
        in: query
        description: 'With a table body. By channel, the least and the greatest answer:
          rh=0:100, or t=: for none. Else inferred.'
        schema:
          type: string
      - name: non_negative
        in: query
        description: With a table body. Channels that have a floor at 0, and no ceiling.
        schema:
          type: string
      - name: samples
        in: query
        description: With a table body. Adds so many joint draws of all cells.
        schema:
          maximum: 10000
          minimum: 1
          type: integer
      - name: seed
        in: query
        description: With a table body. The same seed gives the same samples.
        schema:
          minimum: 0
          type: integer
      - name: totals
        in: query
        description: 'With a table body. Adds each period''s sum, with its interval:
          1d, 1w, 1mo and so on, or all.'
        schema:
          type: string
      - name: below
        in: query
        description: 'With a table body. Adds the chance of being under this: one
          number, or one by channel.'
        schema:
          type: string
      - name: above
        in: query
        description: 'With a table body. Adds the chance of being over this: one number,
          or one by channel.'
        schema:
          type: string
      - name: explain
        in: query
        description: With a table body. Adds how much each channel and each stretch
          supports the label.
        schema:
          type: boolean
      - name: fields
        in: query
        description: With a table body. Only these fields of the answer, such as values,
          are computed and sent.
        schema:
          type: string
      - name: model
        in: query
        description: With a table body. May be left out where one model serves the
          endpoint.
        schema:
          type: string
      - name: now
        in: query
        description: With a table body. A forecast begins on the first step after
          this stamp; `each` is every series' own last step.
        schema:
          type: string
      - name: time
        in: query
        description: With a table body. The time column; or several, such as a date
          and an hour, or year,month,day.
        schema:
          type: string
      - name: time_format
        in: query
        description: With a table body. A strptime format, of the whole stamp or of
          its date; or excel.
        schema:
          type: string
      - name: across
        in: query
        description: With a table body. Time runs across the columns. By default the
          header shows it.
        schema:
          type: string
      - name: id
        in: query
        description: With a table body. The column that tells series apart.
        schema:
          type: string
      - name: channels
        in: query
        description: With a table body. The value columns.
        schema:
          type: string
      - name: variable
        in: query
        description: 'With a table body. Long form: the column that names each reading''s
          channel.'
        schema:
          type: string
      - name: value
        in: query
        description: 'With a table body. Long form: the column of readings.'
        schema:
          type: string
      - name: label
        in: query
        description: With a table body. The column of classes.
        schema:
          type: string
      - name: static
        in: query
        description: With a table body. Numeric columns that are constant within a
          series.
        schema:
          type: string
      - name: known
        in: query
        description: With a table body. Columns that are known ahead, such as a price,
          and are not answered.
        schema:
          type: string
      - name: freq
        in: query
        description: 'With a table body. The grid step: 30min, 1h, 1d, 1bd, 1w, 1sm,
          1mo, or an integer.'
        schema:
          type: string
      - name: combine
        in: query
        description: 'With a table body. For readings that share a step: mean, sum
          or last.'
        schema:
          type: string
      - name: missing
        in: query
        description: 'With a table body. Further marks of a missing value: -200, or
          temp=0 for one column. none keeps every number.'
        schema:
          type: string
      - name: decimal
        in: query
        description: With a table body. The decimal mark, where 1,234 is ambiguous.
        schema:
          type: string
      - name: encoding
        in: query
        description: With a table body. A text file's encoding, such as cp1251. By
          default it is guessed.
        schema:
          type: string
      - name: sheet
        in: query
        description: With a table body. A workbook's sheet. By default the first.
        schema:
          type: string
      - name: like_input
        in: query
        description: 'With a table body. Impute only: the table as it came, with its
          gaps filled.'
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JsonRequest'
            example:
              model: gait
              channels:
              - hip_angle_left
              - hip_angle_right
              series:
              - id: walk-1
                values:
                - - 0.65
                  - -0.05
                - - 0.63
                  - -0.03
                - - 0.58
                  - 0.02
                - - null
                  - 0.11
                - - 0.38
                  - 0.22
                - - 0.27
                  - 0.33
                - - 0.15
                  - 0.45
                - - 0.06
                  - 0.54
          text/csv: &id001
            schema:
              type: string
              format: binary
          text/tab-separated-values: &id002
            schema:
              type: string
              format: binary
          application/vnd.apache.parquet: &id003
            schema:
              type: string
              format: binary
          application/vnd.apache.arrow.stream: &id004
            schema:
              type: string
              format: binary
          application/vnd.apache.arrow.file: &id005
            schema:
              type: string
              format: binary
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: &id006
            schema:
              type: string
              format: binary
          application/x-ndjson: &id007
            schema:
              type: string
              format: binary
          application/gzip: &id008
            schema:
              type: string
              format: binary
          application/zip: &id009
            schema:
              type: string
              format: binary
  /classify:
    post:
      summary: Classify
      description: Gives calibrated class probabilities, window by window for a long
        series.
      operationId: classify
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ClassifyAnswer'
            text/csv:
              schema:
                type: string
                format: binary
            text/tab-separated-values:
              schema:
                type: string
                format: binary
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema:
                type: string
                format: binary
            application/x-ndjson:
              schema:
                type: string
                format: binary
          headers:
            Gapcast-Model:
              description: 'With a table: the model''s name, percent-encoded.'
              schema:
                type: string
            Gapcast-Version:
              description: 'With a table: the bundle''s hash.'
              schema:
                type: string
            Gapcast-Notes:
              description: 'With a table: the notes, as a JSON list.'
              schema:
                type: string
        '400':
          description: The body cannot be read.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '401':
          description: The API key is absent or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '404':
          description: No such model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '408':
          description: The body stopped arriving.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '413':
          description: Past a size limit.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '415':
          description: An unknown Content-Type.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '422':
          description: Invalid content.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '429':
          description: The queue is full; see Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '503':
          description: Not ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
      parameters:
      - name: passes
        in: query
        description: With a table body. K masked passes, 2 to 64; 0 is the fast path.
          Timeflies ignores it.
        schema:
          maximum: 64
          minimum: 0
          type: integer
      - name: level
        in: query
        description: With a table body. The coverage of the intervals.
        schema:
          maximum: 0.99
          minimum: 0.5
          type: number
      - name: quantiles
        in: query
        description: With a table body. Adds these quantiles, from 0.005 to 0.995,
          such as 0.1,0.5,0.9.
        schema:
          type: string
      - name: horizon
        in: query
        description: With a table body. Steps ahead, or a time such as 2d. By default
          the model's, or all that known inputs cover.
        schema:
          type: string
      - name: holidays
        in: query
        description: With a table body. A public calendar to take as known inputs,
          such as DE or US-CA.
        schema:
          type: string
      - name: max_gap
        in: query
        description: With a table body. Gaps of more steps than this, or of a longer
          time, such as 6h, stay empty.
        schema:
          type: string
      - name: imputation
        in: query
        description: With a table body. Adds the `/impute` answer to a class or a
          UASA forecast.
        schema:
          type: boolean
      - name: anomalies
        in: query
        description: With a table body. Scores each reading, and names faults. Needs
          10 passes or more.
        schema:
          type: boolean
      - name: kinds
        in: query
        description: 'With a table body. By channel, as in kwh=counter: number, counter,
          angle or state. Else inferred.'
        schema:
          type: string
      - name: bounds
        in: query
        description: 'With a table body. By channel, the least and the greatest answer:
          rh=0:100, or t=: for none. Else inferred.'
        schema:
          type: string
      - name: non_negative
        in: query
        description: With a table body. Channels that have a floor at 0, and no ceiling.
        schema:
          type: string
      - name: samples
        in: query
        description: With a table body. Adds so many joint draws of all cells.
        schema:
          maximum: 10000
          minimum: 1
          type: integer
      - name: seed
        in: query
        description: With a table body. The same seed gives the same samples.
        schema:
          minimum: 0
          type: integer
      - name: totals
        in: query
        description: 'With a table body. Adds each period''s sum, with its interval:
          1d, 1w, 1mo and so on, or all.'
        schema:
          type: string
      - name: below
        in: query
        description: 'With a table body. Adds the chance of being under this: one
          number, or one by channel.'
        schema:
          type: string
      - name: above
        in: query
        description: 'With a table body. Adds the chance of being over this: one number,
          or one by channel.'
        schema:
          type: string
      - name: explain
        in: query
        description: With a table body. Adds how much each channel and each stretch
          supports the label.
        schema:
          type: boolean
      - name: fields
        in: query
        description: With a table body. Only these fields of the answer, such as values,
          are computed and sent.
        schema:
          type: string
      - name: model
        in: query
        description: With a table body. May be left out where one model serves the
          endpoint.
        schema:
          type: string
      - name: now
        in: query
        description: With a table body. A forecast begins on the first step after
          this stamp; `each` is every series' own last step.
        schema:
          type: string
      - name: time
        in: query
        description: With a table body. The time column; or several, such as a date
          and an hour, or year,month,day.
        schema:
          type: string
      - name: time_format
        in: query
        description: With a table body. A strptime format, of the whole stamp or of
          its date; or excel.
        schema:
          type: string
      - name: across
        in: query
        description: With a table body. Time runs across the columns. By default the
          header shows it.
        schema:
          type: string
      - name: id
        in: query
        description: With a table body. The column that tells series apart.
        schema:
          type: string
      - name: channels
        in: query
        description: With a table body. The value columns.
        schema:
          type: string
      - name: variable
        in: query
        description: 'With a table body. Long form: the column that names each reading''s
          channel.'
        schema:
          type: string
      - name: value
        in: query
        description: 'With a table body. Long form: the column of readings.'
        schema:
          type: string
      - name: label
        in: query
        description: With a table body. The column of classes.
        schema:
          type: string
      - name: static
        in: query
        description: With a table body. Numeric columns that are constant within a
          series.
        schema:
          type: string
      - name: known
        in: query
        description: With a table body. Columns that are known ahead, such as a price,
          and are not answered.
        schema:
          type: string
      - name: freq
        in: query
        description: 'With a table body. The grid step: 30min, 1h, 1d, 1bd, 1w, 1sm,
          1mo, or an integer.'
        schema:
          type: string
      - name: combine
        in: query
        description: 'With a table body. For readings that share a step: mean, sum
          or last.'
        schema:
          type: string
      - name: missing
        in: query
        description: 'With a table body. Further marks of a missing value: -200, or
          temp=0 for one column. none keeps every number.'
        schema:
          type: string
      - name: decimal
        in: query
        description: With a table body. The decimal mark, where 1,234 is ambiguous.
        schema:
          type: string
      - name: encoding
        in: query
        description: With a table body. A text file's encoding, such as cp1251. By
          default it is guessed.
        schema:
          type: string
      - name: sheet
        in: query
        description: With a table body. A workbook's sheet. By default the first.
        schema:
          type: string
      - name: like_input
        in: query
        description: 'With a table body. Impute only: the table as it came, with its
          gaps filled.'
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JsonRequest'
            example:
              model: gait
              channels:
              - hip_angle_left
              - hip_angle_right
              series:
              - id: walk-1
                values:
                - - 0.65
                  - -0.05
                - - 0.63
                  - -0.03
                - - 0.58
                  - 0.02
                - - null
                  - 0.11
                - - 0.38
                  - 0.22
                - - 0.27
                  - 0.33
                - - 0.15
                  - 0.45
                - - 0.06
                  - 0.54
          text/csv: *id001
          text/tab-separated-values: *id002
          application/vnd.apache.parquet: *id003
          application/vnd.apache.arrow.stream: *id004
          application/vnd.apache.arrow.file: *id005
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: *id006
          application/x-ndjson: *id007
          application/gzip: *id008
          application/zip: *id009
  /forecast:
    post:
      summary: Forecast
      description: Forecasts values with intervals, and the probability that each
        reading will arrive.
      operationId: forecast
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ForecastAnswer'
            text/csv:
              schema:
                type: string
                format: binary
            text/tab-separated-values:
              schema:
                type: string
                format: binary
            application/vnd.apache.parquet:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
              schema:
                type: string
                format: binary
            application/x-ndjson:
              schema:
                type: string
                format: binary
          headers:
            Gapcast-Model:
              description: 'With a table: the model''s name, percent-encoded.'
              schema:
                type: string
            Gapcast-Version:
              description: 'With a table: the bundle''s hash.'
              schema:
                type: string
            Gapcast-Notes:
              description: 'With a table: the notes, as a JSON list.'
              schema:
                type: string
        '400':
          description: The body cannot be read.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '401':
          description: The API key is absent or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '404':
          description: No such model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '408':
          description: The body stopped arriving.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '413':
          description: Past a size limit.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '415':
          description: An unknown Content-Type.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '422':
          description: Invalid content.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '429':
          description: The queue is full; see Retry-After.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '503':
          description: Not ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
      parameters:
      - name: passes
        in: query
        description: With a table body. K masked passes, 2 to 64; 0 is the fast path.
          Timeflies ignores it.
        schema:
          maximum: 64
          minimum: 0
          type: integer
      - name: level
        in: query
        description: With a table body. The coverage of the intervals.
        schema:
          maximum: 0.99
          minimum: 0.5
          type: number
      - name: quantiles
        in: query
        description: With a table body. Adds these quantiles, from 0.005 to 0.995,
          such as 0.1,0.5,0.9.
        schema:
          type: string
      - name: horizon
        in: query
        description: With a table body. Steps ahead, or a time such as 2d. By default
          the model's, or all that known inputs cover.
        schema:
          type: string
      - name: holidays
        in: query
        description: With a table body. A public calendar to take as known inputs,
          such as DE or US-CA.
        schema:
          type: string
      - name: max_gap
        in: query
        description: With a table body. Gaps of more steps than this, or of a longer
          time, such as 6h, stay empty.
        schema:
          type: string
      - name: imputation
        in: query
        description: With a table body. Adds the `/impute` answer to a class or a
          UASA forecast.
        schema:
          type: boolean
      - name: anomalies
        in: query
        description: With a table body. Scores each reading, and names faults. Needs
          10 passes or more.
        schema:
          type: boolean
      - name: kinds
        in: query
        description: 'With a table body. By channel, as in kwh=counter: number, counter,
          angle or state. Else inferred.'
        schema:
          type: string
      - name: bounds
        in: query
        description: 'With a table body. By channel, the least and the greatest answer:
          rh=0:100, or t=: for none. Else inferred.'
        schema:
          type: string
      - name: non_negative
        in: query
        description: With a table body. Channels that have a floor at 0, and no ceiling.
        schema:
          type: string
      - name: samples
        in: query
        description: With a table body. Adds so many joint draws of all cells.
        schema:
          maximum: 10000
          minimum: 1
          type: integer
      - name: seed
        in: query
        description: With a table body. The same seed gives the same samples.
        schema:
          minimum: 0
          type: integer
      - name: totals
        in: query
        description: 'With a table body. Adds each period''s sum, with its interval:
          1d, 1w, 1mo and so on, or all.'
        schema:
          type: string
      - name: below
        in: query
        description: 'With a table body. Adds the chance of being under this: one
          number, or one by channel.'
        schema:
          type: string
      - name: above
        in: query
        description: 'With a table body. Adds the chance of being over this: one number,
          or one by channel.'
        schema:
          type: string
      - name: explain
        in: query
        description: With a table body. Adds how much each channel and each stretch
          supports the label.
        schema:
          type: boolean
      - name: fields
        in: query
        description: With a table body. Only these fields of the answer, such as values,
          are computed and sent.
        schema:
          type: string
      - name: model
        in: query
        description: With a table body. May be left out where one model serves the
          endpoint.
        schema:
          type: string
      - name: now
        in: query
        description: With a table body. A forecast begins on the first step after
          this stamp; `each` is every series' own last step.
        schema:
          type: string
      - name: time
        in: query
        description: With a table body. The time column; or several, such as a date
          and an hour, or year,month,day.
        schema:
          type: string
      - name: time_format
        in: query
        description: With a table body. A strptime format, of the whole stamp or of
          its date; or excel.
        schema:
          type: string
      - name: across
        in: query
        description: With a table body. Time runs across the columns. By default the
          header shows it.
        schema:
          type: string
      - name: id
        in: query
        description: With a table body. The column that tells series apart.
        schema:
          type: string
      - name: channels
        in: query
        description: With a table body. The value columns.
        schema:
          type: string
      - name: variable
        in: query
        description: 'With a table body. Long form: the column that names each reading''s
          channel.'
        schema:
          type: string
      - name: value
        in: query
        description: 'With a table body. Long form: the column of readings.'
        schema:
          type: string
      - name: label
        in: query
        description: With a table body. The column of classes.
        schema:
          type: string
      - name: static
        in: query
        description: With a table body. Numeric columns that are constant within a
          series.
        schema:
          type: string
      - name: known
        in: query
        description: With a table body. Columns that are known ahead, such as a price,
          and are not answered.
        schema:
          type: string
      - name: freq
        in: query
        description: 'With a table body. The grid step: 30min, 1h, 1d, 1bd, 1w, 1sm,
          1mo, or an integer.'
        schema:
          type: string
      - name: combine
        in: query
        description: 'With a table body. For readings that share a step: mean, sum
          or last.'
        schema:
          type: string
      - name: missing
        in: query
        description: 'With a table body. Further marks of a missing value: -200, or
          temp=0 for one column. none keeps every number.'
        schema:
          type: string
      - name: decimal
        in: query
        description: With a table body. The decimal mark, where 1,234 is ambiguous.
        schema:
          type: string
      - name: encoding
        in: query
        description: With a table body. A text file's encoding, such as cp1251. By
          default it is guessed.
        schema:
          type: string
      - name: sheet
        in: query
        description: With a table body. A workbook's sheet. By default the first.
        schema:
          type: string
      - name: like_input
        in: query
        description: 'With a table body. Impute only: the table as it came, with its
          gaps filled.'
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JsonRequest'
            example:
              model: parking
              series:
              - id: north
                values:
                - 112
                - 144
                - 174
                - 202
                - 228
                - 250
                - 269
                - 283
                - 293
                - 299
                - 300
                - 296
                - 287
                - 274
                - 257
                - 236
                - 212
                - 184
                - 112
                - 144
                - 174
                - 202
                - 228
                - 250
                - 269
                - 283
                - 293
                - 299
                - 300
                - 296
                - 287
                - 274
                - 257
                - 236
                - 212
                - 184
                timestamps:
                - 2026-03-02T08:00
                - 2026-03-02T08:30
                - 2026-03-02T09:00
                - 2026-03-02T09:30
                - 2026-03-02T10:00
                - 2026-03-02T10:30
                - 2026-03-02T11:00
                - 2026-03-02T11:30
                - 2026-03-02T12:00
                - 2026-03-02T12:30
                - 2026-03-02T13:00
                - 2026-03-02T13:30
                - 2026-03-02T14:00
                - 2026-03-02T14:30
                - 2026-03-02T15:00
                - 2026-03-02T15:30
                - 2026-03-02T16:00
                - 2026-03-02T16:30
                - 2026-03-03T08:00
                - 2026-03-03T08:30
                - 2026-03-03T09:00
                - 2026-03-03T09:30
                - 2026-03-03T10:00
                - 2026-03-03T10:30
                - 2026-03-03T11:00
                - 2026-03-03T11:30
                - 2026-03-03T12:00
                - 2026-03-03T12:30
                - 2026-03-03T13:00
                - 2026-03-03T13:30
                - 2026-03-03T14:00
                - 2026-03-03T14:30
                - 2026-03-03T15:00
                - 2026-03-03T15:30
                - 2026-03-03T16:00
                - 2026-03-03T16:30
          text/csv: *id001
          text/tab-separated-values: *id002
          application/vnd.apache.parquet: *id003
          application/vnd.apache.arrow.stream: *id004
          application/vnd.apache.arrow.file: *id005
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet: *id006
          application/x-ndjson: *id007
          application/gzip: *id008
          application/zip: *id009
  /models:
    get:
      summary: Models
      operationId: models
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Models'
        '401':
          description: The API key is absent or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /models/{name}:
    get:
      summary: Model
      operationId: model
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          title: Name
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServedCard'
        '401':
          description: The API key is absent or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '404':
          description: No such model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
        '422':
          description: Invalid content.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /health/live:
    get:
      summary: Live
      description: Fails when only a restart will help.
      operationId: live
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: Not ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /health/ready:
    get:
      summary: Ready
      description: Also fails with no model, and from SIGTERM on. The port opens only
        once the models are loaded and warm.
      operationId: ready
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '503':
          description: Not ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
  /metrics:
    get:
      summary: Metrics
      description: For Prometheus.
      operationId: metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain: {}
        '401':
          description: The API key is absent or wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
components:
  schemas:
    Chances:
      properties:
        steps:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          title: Steps
          description: For each cell, shaped as `values`.
        any:
          items:
            anyOf:
            - type: number
            - type: 'null'
          type: array
          title: Any
          description: 'For each channel: that any filled or future cell is.'
      type: object
      required:
      - steps
      - any
      title: Chances
    ClassifiedSeries:
      properties:
        id:
          type:
          - string
          - integer
          - 'null'
          title: Id
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
          description: The series' own step, where the series do not share one.
        error:
          anyOf:
          - $ref: '#/components/schemas/Error'
          - type: 'null'
          description: In place of results, for a series that cannot be answered.
        kinds:
          anyOf:
          - additionalProperties:
              type: string
              enum:
              - number
              - counter
              - angle
              - state
            type: object
          - type: 'null'
          title: Kinds
          description: As given or inferred. Send them back to pin them.
        bounds:
          anyOf:
          - additionalProperties:
              items:
                anyOf:
                - type: number
                - type: 'null'
              type: array
            type: object
          - type: 'null'
          title: Bounds
          description: The same.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
        probabilities:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          title: Probabilities
        windows:
          anyOf:
          - items:
              $ref: '#/components/schemas/Window'
            type: array
          - type: 'null'
          title: Windows
          description: For a series longer than the model's window.
        peak:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          title: Peak
          description: Each class's highest probability among the windows.
        stale:
          anyOf:
          - type: integer
          - type: 'null'
          title: Stale
          description: The steps since the last reading, which is the age of `label`.
        explanation:
          anyOf:
          - $ref: '#/components/schemas/Explanation'
          - type: 'null'
        imputation:
          anyOf:
          - $ref: '#/components/schemas/Imputation'
          - type: 'null'
      type: object
      required:
      - id
      title: ClassifiedSeries
    ClassifyAnswer:
      properties:
        model:
          type: string
          title: Model
        version:
          type: string
          title: Version
          description: A hash of the bundle.
        channels:
          items:
            type: string
          type: array
          title: Channels
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
          description: The grid step, where the request had timestamps that share
            one.
        notes:
          items:
            type: string
          type: array
          title: Notes
          description: Whatever was done to the input, in words.
        series:
          items:
            $ref: '#/components/schemas/ClassifiedSeries'
          type: array
          title: Series
      type: object
      required:
      - model
      - version
      - channels
      - notes
      - series
      title: ClassifyAnswer
    Effect:
      properties:
        start:
          anyOf:
          - type: string
          - type: integer
          title: Start
        end:
          anyOf:
          - type: string
          - type: integer
          title: End
          description: The stretch's last step.
        effect:
          type: number
          title: Effect
      type: object
      required:
      - start
      - end
      - effect
      title: Effect
    Error:
      properties:
        code:
          type: string
          title: Code
        detail:
          type: string
          title: Detail
      type: object
      required:
      - code
      - detail
      title: Error
    Explanation:
      properties:
        channels:
          additionalProperties:
            type: number
          type: object
          title: Channels
        steps:
          items:
            $ref: '#/components/schemas/Effect'
          type: array
          title: Steps
      type: object
      required:
      - channels
      - steps
      title: Explanation
      description: By how much the label's probability falls when each is hidden,
        with the largest first.
    Fault:
      properties:
        channel:
          type: string
          title: Channel
        start:
          anyOf:
          - type: string
          - type: integer
          title: Start
        end:
          anyOf:
          - type: string
          - type: integer
          title: End
          description: The fault's last step.
        kind:
          type: string
          enum:
          - spike
          - frozen
          - zero
          - shifted
          title: Kind
      type: object
      required:
      - channel
      - start
      - end
      - kind
      title: Fault
    ForecastAnswer:
      properties:
        model:
          type: string
          title: Model
        version:
          type: string
          title: Version
          description: A hash of the bundle.
        channels:
          items:
            type: string
          type: array
          title: Channels
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
          description: The grid step, where the request had timestamps that share
            one.
        notes:
          items:
            type: string
          type: array
          title: Notes
          description: Whatever was done to the input, in words.
        series:
          items:
            $ref: '#/components/schemas/ForecastSeries'
          type: array
          title: Series
      type: object
      required:
      - model
      - version
      - channels
      - notes
      - series
      title: ForecastAnswer
    ForecastSeries:
      properties:
        id:
          type:
          - string
          - integer
          - 'null'
          title: Id
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
          description: The series' own step, where the series do not share one.
        error:
          anyOf:
          - $ref: '#/components/schemas/Error'
          - type: 'null'
          description: In place of results, for a series that cannot be answered.
        kinds:
          anyOf:
          - additionalProperties:
              type: string
              enum:
              - number
              - counter
              - angle
              - state
            type: object
          - type: 'null'
          title: Kinds
          description: As given or inferred. Send them back to pin them.
        bounds:
          anyOf:
          - additionalProperties:
              items:
                anyOf:
                - type: number
                - type: 'null'
              type: array
            type: object
          - type: 'null'
          title: Bounds
          description: The same.
        quantiles:
          anyOf:
          - additionalProperties:
              anyOf:
              - items:
                  items:
                    type:
                    - number
                    - boolean
                    - 'null'
                  type: array
                  minItems: 1
                type: array
                minItems: 1
              - items:
                  type:
                  - number
                  - boolean
                  - 'null'
                type: array
                minItems: 1
            type: object
          - type: 'null'
          title: Quantiles
          description: Those that were asked for, each shaped as `values`.
        samples:
          anyOf:
          - items:
              anyOf:
              - items:
                  items:
                    type:
                    - number
                    - boolean
                    - 'null'
                  type: array
                  minItems: 1
                type: array
                minItems: 1
              - items:
                  type:
                  - number
                  - boolean
                  - 'null'
                type: array
                minItems: 1
            type: array
          - type: 'null'
          title: Samples
          description: Joint draws, each shaped as `values`. In a forecast, null where
            no reading arrives.
        totals:
          anyOf:
          - $ref: '#/components/schemas/Totals'
          - type: 'null'
        below:
          anyOf:
          - $ref: '#/components/schemas/Chances'
          - type: 'null'
        above:
          anyOf:
          - $ref: '#/components/schemas/Chances'
          - type: 'null'
        timestamps:
          anyOf:
          - items:
              type: string
            type: array
            minItems: 1
          - items:
              type: integer
            type: array
            minItems: 1
          - type: 'null'
          title: Timestamps
        values:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Values
          description: 'Horizon × channels: the median of a reading that does arrive.'
        lower:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Lower
        upper:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Upper
        existence:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Existence
          description: The probability that a reading will arrive.
        mean:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Mean
          description: Adds up over steps. A state's is the chance of its higher value.
        silent:
          anyOf:
          - items:
              anyOf:
              - type: number
              - type: 'null'
            type: array
          - type: 'null'
          title: Silent
          description: 'For each channel: that no reading arrives at all.'
        imputation:
          anyOf:
          - $ref: '#/components/schemas/Imputation'
          - type: 'null'
      type: object
      required:
      - id
      title: ForecastSeries
    Grid:
      properties:
        line:
          type: string
          enum:
          - integer
          - clock
          - business
          - month
          title: Line
        step:
          type: integer
          title: Step
        phase:
          type: integer
          title: Phase
          default: 0
      type: object
      required:
      - line
      - step
      title: Grid
      description: 'Step number `n` lies at `phase + n * step` on the line.


        Two days of each month are not equally far apart. The phase is then the first,
        plus `MONTH` times the second''s

        number from 0, which is by default the 15th''s.'
    Health:
      properties:
        status:
          type: string
          title: Status
      type: object
      required:
      - status
      title: Health
    Imputation:
      properties:
        quantiles:
          anyOf:
          - additionalProperties:
              anyOf:
              - items:
                  items:
                    type:
                    - number
                    - boolean
                    - 'null'
                  type: array
                  minItems: 1
                type: array
                minItems: 1
              - items:
                  type:
                  - number
                  - boolean
                  - 'null'
                type: array
                minItems: 1
            type: object
          - type: 'null'
          title: Quantiles
          description: Those that were asked for, each shaped as `values`.
        samples:
          anyOf:
          - items:
              anyOf:
              - items:
                  items:
                    type:
                    - number
                    - boolean
                    - 'null'
                  type: array
                  minItems: 1
                type: array
                minItems: 1
              - items:
                  type:
                  - number
                  - boolean
                  - 'null'
                type: array
                minItems: 1
            type: array
          - type: 'null'
          title: Samples
          description: Joint draws, each shaped as `values`. In a forecast, null where
            no reading arrives.
        totals:
          anyOf:
          - $ref: '#/components/schemas/Totals'
          - type: 'null'
        below:
          anyOf:
          - $ref: '#/components/schemas/Chances'
          - type: 'null'
        above:
          anyOf:
          - $ref: '#/components/schemas/Chances'
          - type: 'null'
        timestamps:
          anyOf:
          - items:
              type: string
            type: array
            minItems: 1
          - items:
              type: integer
            type: array
            minItems: 1
          - type: 'null'
          title: Timestamps
          description: The grid's, where the request had any.
        values:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Values
          description: Filled, with observed cells exactly as sent.
        mask:
          anyOf:
          - items:
              items:
                enum:
                - 0
                - 1
                - false
                - true
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              enum:
              - 0
              - 1
              - false
              - true
            type: array
            minItems: 1
          - type: 'null'
          title: Mask
        uncertainty:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Uncertainty
          description: About one standard deviation of the error; 0 where observed.
        lower:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Lower
        upper:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Upper
        anomaly:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Anomaly
          description: The share of normal errors that are smaller than this cell's.
        faults:
          anyOf:
          - items:
              $ref: '#/components/schemas/Fault'
            type: array
          - type: 'null'
          title: Faults
        mean:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Mean
          description: 'With a state among the channels: the probability of its higher
            value, and null for others.'
      type: object
      title: Imputation
    ImputeAnswer:
      properties:
        model:
          type: string
          title: Model
        version:
          type: string
          title: Version
          description: A hash of the bundle.
        channels:
          items:
            type: string
          type: array
          title: Channels
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
          description: The grid step, where the request had timestamps that share
            one.
        notes:
          items:
            type: string
          type: array
          title: Notes
          description: Whatever was done to the input, in words.
        series:
          items:
            $ref: '#/components/schemas/ImputedSeries'
          type: array
          title: Series
      type: object
      required:
      - model
      - version
      - channels
      - notes
      - series
      title: ImputeAnswer
    ImputedSeries:
      properties:
        id:
          type:
          - string
          - integer
          - 'null'
          title: Id
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
          description: The series' own step, where the series do not share one.
        error:
          anyOf:
          - $ref: '#/components/schemas/Error'
          - type: 'null'
          description: In place of results, for a series that cannot be answered.
        kinds:
          anyOf:
          - additionalProperties:
              type: string
              enum:
              - number
              - counter
              - angle
              - state
            type: object
          - type: 'null'
          title: Kinds
          description: As given or inferred. Send them back to pin them.
        bounds:
          anyOf:
          - additionalProperties:
              items:
                anyOf:
                - type: number
                - type: 'null'
              type: array
            type: object
          - type: 'null'
          title: Bounds
          description: The same.
        quantiles:
          anyOf:
          - additionalProperties:
              anyOf:
              - items:
                  items:
                    type:
                    - number
                    - boolean
                    - 'null'
                  type: array
                  minItems: 1
                type: array
                minItems: 1
              - items:
                  type:
                  - number
                  - boolean
                  - 'null'
                type: array
                minItems: 1
            type: object
          - type: 'null'
          title: Quantiles
          description: Those that were asked for, each shaped as `values`.
        samples:
          anyOf:
          - items:
              anyOf:
              - items:
                  items:
                    type:
                    - number
                    - boolean
                    - 'null'
                  type: array
                  minItems: 1
                type: array
                minItems: 1
              - items:
                  type:
                  - number
                  - boolean
                  - 'null'
                type: array
                minItems: 1
            type: array
          - type: 'null'
          title: Samples
          description: Joint draws, each shaped as `values`. In a forecast, null where
            no reading arrives.
        totals:
          anyOf:
          - $ref: '#/components/schemas/Totals'
          - type: 'null'
        below:
          anyOf:
          - $ref: '#/components/schemas/Chances'
          - type: 'null'
        above:
          anyOf:
          - $ref: '#/components/schemas/Chances'
          - type: 'null'
        timestamps:
          anyOf:
          - items:
              type: string
            type: array
            minItems: 1
          - items:
              type: integer
            type: array
            minItems: 1
          - type: 'null'
          title: Timestamps
          description: The grid's, where the request had any.
        values:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Values
          description: Filled, with observed cells exactly as sent.
        mask:
          anyOf:
          - items:
              items:
                enum:
                - 0
                - 1
                - false
                - true
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              enum:
              - 0
              - 1
              - false
              - true
            type: array
            minItems: 1
          - type: 'null'
          title: Mask
        uncertainty:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Uncertainty
          description: About one standard deviation of the error; 0 where observed.
        lower:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Lower
        upper:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - boolean
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Upper
        anomaly:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Anomaly
          description: The share of normal errors that are smaller than this cell's.
        faults:
          anyOf:
          - items:
              $ref: '#/components/schemas/Fault'
            type: array
          - type: 'null'
          title: Faults
        mean:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          - type: 'null'
          title: Mean
          description: 'With a state among the channels: the probability of its higher
            value, and null for others.'
      type: object
      required:
      - id
      title: ImputedSeries
    Limits:
      properties:
        body_bytes:
          type: integer
          title: Body Bytes
        cells:
          type: integer
          title: Cells
        cell_passes:
          type: integer
          title: Cell Passes
      type: object
      required:
      - body_bytes
      - cells
      - cell_passes
      title: Limits
      description: What one request may hold.
    Models:
      properties:
        models:
          items:
            $ref: '#/components/schemas/ServedCard'
          type: array
          title: Models
      type: object
      required:
      - models
      title: Models
    Score:
      properties:
        model:
          type: number
          title: Model
        baseline:
          type: number
          title: Baseline
      additionalProperties: false
      type: object
      required:
      - model
      - baseline
      title: Score
    ServedCard:
      properties:
        name:
          type: string
          title: Name
        version:
          type: string
          title: Version
        architecture:
          type: string
          title: Architecture
        tasks:
          items:
            type: string
            enum:
            - impute
            - classify
            - forecast
          type: array
          title: Tasks
        channels:
          items:
            type: string
          type: array
          title: Channels
          description: Empty for a general model, which takes any.
        kinds:
          additionalProperties:
            type: string
            enum:
            - number
            - counter
            - angle
            - state
          type: object
          title: Kinds
          description: Of the channels that are no plain numbers.
          default: {}
        bounds:
          additionalProperties:
            prefixItems:
            - anyOf:
              - type: number
              - type: 'null'
            - anyOf:
              - type: number
              - type: 'null'
            type: array
            maxItems: 2
            minItems: 2
          type: object
          title: Bounds
          description: As given for training.
          default: {}
        known:
          items:
            type: string
          type: array
          title: Known
          description: The known inputs that a request must have.
          default: []
        holidays:
          anyOf:
          - type: string
          - type: 'null'
          title: Holidays
        window:
          type: integer
          title: Window
        horizon:
          anyOf:
          - type: integer
          - type: 'null'
          title: Horizon
        default_horizon:
          anyOf:
          - type: integer
          - type: 'null'
          title: Default Horizon
        classes:
          items:
            type: string
          type: array
          title: Classes
        freq:
          anyOf:
          - type: string
          - type: 'null'
          title: Freq
        grid:
          anyOf:
          - $ref: '#/components/schemas/Grid'
          - type: 'null'
        table:
          additionalProperties: true
          type: object
          title: Table
        engine:
          type: string
          title: Engine
        device:
          type: string
          title: Device
        fallback:
          anyOf:
          - type: string
          - type: 'null'
          title: Fallback
          description: Why it is on the CPU, where `auto` found a GPU that failed.
        scores:
          additionalProperties:
            $ref: '#/components/schemas/Score'
          type: object
          title: Scores
        credit:
          anyOf:
          - type: string
          - type: 'null'
          title: Credit
        limits:
          $ref: '#/components/schemas/Limits'
      type: object
      required:
      - name
      - version
      - architecture
      - tasks
      - channels
      - window
      - horizon
      - default_horizon
      - classes
      - freq
      - grid
      - table
      - engine
      - device
      - scores
      - credit
      - limits
      title: ServedCard
    Totals:
      properties:
        start:
          anyOf:
          - items:
              type: string
            type: array
            minItems: 1
          - items:
              type: integer
            type: array
            minItems: 1
          title: Start
          description: Where each period begins.
        steps:
          items:
            type: integer
          type: array
          title: Steps
          description: How many steps each has.
        values:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          title: Values
          description: 'Periods × channels: the expected sum, or a counter''s rise.'
        lower:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          title: Lower
        upper:
          anyOf:
          - items:
              items:
                type:
                - number
                - 'null'
              type: array
              minItems: 1
            type: array
            minItems: 1
          - items:
              type:
              - number
              - 'null'
            type: array
            minItems: 1
          title: Upper
      type: object
      required:
      - start
      - steps
      - values
      - lower
      - upper
      title: Totals
    Window:
      properties:
        start:
          anyOf:
          - type: string
          - type: integer
          title: Start
        end:
          anyOf:
          - type: string
          - type: integer
          title: End
          description: The window's last step.
        label:
          anyOf:
          - type: string
          - type: 'null'
          title: Label
          description: Null for a window with no reading.
        probabilities:
          anyOf:
          - additionalProperties:
              type: number
            type: object
          - type: 'null'
          title: Probabilities
      type: object
      required:
      - start
      - end
      - label
      title: Window
    SeriesIn:
      additionalProperties: false
      properties:
        id:
          default: null
          description: Echoed in the answer.
          title: Id
          type:
          - string
          - integer
          - 'null'
        values:
          anyOf:
          - items:
              items:
                type:
                - number
                - boolean
                - 'null'
              minItems: 1
              type: array
            minItems: 1
            type: array
          - items:
              type:
              - number
              - boolean
              - 'null'
            minItems: 1
            type: array
          description: Steps × channels, with null where missing. A flat list is one
            channel.
          title: Values
        mask:
          anyOf:
          - items:
              items:
                enum:
                - 0
                - 1
                - false
                - true
              minItems: 1
              type: array
            minItems: 1
            type: array
          - items:
              enum:
              - 0
              - 1
              - false
              - true
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The same shape, 1 where observed.
          title: Mask
        timestamps:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - items:
              type: integer
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: ISO 8601 or integers, in any order. By default, consecutive
            steps.
          title: Timestamps
        known:
          anyOf:
          - additionalProperties:
              items:
                type:
                - number
                - boolean
                - string
                - 'null'
              minItems: 1
              type: array
            type: object
          - type: 'null'
          default: null
          description: 'Known inputs by name: an entry for each row of `values`, then
            one for each step ahead.'
          title: Known
      required:
      - values
      title: SeriesIn
      type: object
    JsonRequest:
      additionalProperties: false
      properties:
        passes:
          default: 10
          description: K masked passes, 2 to 64; 0 is the fast path. Timeflies ignores
            it.
          maximum: 64
          minimum: 0
          title: Passes
          type: integer
        level:
          default: 0.9
          description: The coverage of the intervals.
          maximum: 0.99
          minimum: 0.5
          title: Level
          type: number
        quantiles:
          anyOf:
          - items:
              maximum: 0.995
              minimum: 0.005
              type: number
            maxItems: 99
            type: array
          - type: 'null'
          default: null
          description: Adds these quantiles, from 0.005 to 0.995, such as 0.1,0.5,0.9.
          title: Quantiles
        horizon:
          default: null
          description: Steps ahead, or a time such as 2d. By default the model's,
            or all that known inputs cover.
          title: Horizon
          type:
          - integer
          - string
          - 'null'
        holidays:
          anyOf:
          - maxLength: 20
            type: string
          - type: 'null'
          default: null
          description: A public calendar to take as known inputs, such as DE or US-CA.
          title: Holidays
        max_gap:
          default: null
          description: Gaps of more steps than this, or of a longer time, such as
            6h, stay empty.
          title: Max Gap
          type:
          - integer
          - string
          - 'null'
        imputation:
          default: false
          description: Adds the `/impute` answer to a class or a UASA forecast.
          title: Imputation
          type: boolean
        anomalies:
          default: false
          description: Scores each reading, and names faults. Needs 10 passes or more.
          title: Anomalies
          type: boolean
        kinds:
          additionalProperties:
            enum:
            - number
            - counter
            - angle
            - state
            type: string
          default: {}
          description: 'By channel, as in kwh=counter: number, counter, angle or state.
            Else inferred.'
          title: Kinds
          type: object
        bounds:
          additionalProperties:
            items:
              anyOf:
              - exclusiveMaximum: 1.0e+100
                exclusiveMinimum: -1.0e+100
                type: number
              - type: 'null'
            maxItems: 2
            minItems: 2
            type: array
          default: {}
          description: 'By channel, the least and the greatest answer: rh=0:100, or
            t=: for none. Else inferred.'
          title: Bounds
          type: object
        non_negative:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          description: Channels that have a floor at 0, and no ceiling.
          title: Non Negative
        samples:
          anyOf:
          - maximum: 10000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: Adds so many joint draws of all cells.
          title: Samples
        seed:
          default: 0
          description: The same seed gives the same samples.
          exclusiveMaximum: 9223372036854775808
          minimum: 0
          title: Seed
          type: integer
        totals:
          default: null
          description: 'Adds each period''s sum, with its interval: 1d, 1w, 1mo and
            so on, or all.'
          title: Totals
          type:
          - integer
          - string
          - 'null'
        below:
          additionalProperties:
            type: number
          default: null
          description: 'Adds the chance of being under this: one number, or one by
            channel.'
          title: Below
          type:
          - number
          - object
          - 'null'
        above:
          additionalProperties:
            type: number
          default: null
          description: 'Adds the chance of being over this: one number, or one by
            channel.'
          title: Above
          type:
          - number
          - object
          - 'null'
        explain:
          default: false
          description: Adds how much each channel and each stretch supports the label.
          title: Explain
          type: boolean
        fields:
          anyOf:
          - items:
              type: string
            type: array
          - type: 'null'
          default: null
          description: Only these fields of the answer, such as values, are computed
            and sent.
          title: Fields
        model:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: May be left out where one model serves the endpoint.
          title: Model
        now:
          default: null
          description: A forecast begins on the first step after this stamp; `each`
            is every series' own last step.
          title: Now
          type:
          - string
          - integer
          - 'null'
        series:
          items:
            $ref: '#/components/schemas/SeriesIn'
          minItems: 1
          title: Series
          type: array
        channels:
          anyOf:
          - items:
              type: string
            minItems: 1
            type: array
          - type: 'null'
          default: null
          description: The names of the columns of `values`.
          title: Channels
        freq:
          default: null
          description: The grid step, for a model that has none of its own.
          title: Freq
          type:
          - string
          - integer
          - 'null'
        combine:
          anyOf:
          - enum:
            - mean
            - sum
            - last
            type: string
          - type: 'null'
          default: null
          description: For readings that share a step. By default, their mean.
          title: Combine
      required:
      - series
      title: JsonRequest
      type: object
  securitySchemes:
    key:
      type: http
      scheme: bearer
security:
- {}
- key: []
