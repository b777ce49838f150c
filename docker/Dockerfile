# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t gapcast:cpu .
#   docker build -f docker/Dockerfile --target cuda -t gapcast:cuda .
ARG BASE=python:3.12-slim

FROM ${BASE} AS installed
COPY . /src
RUN python3 -m venv /opt/gapcast && /opt/gapcast/bin/pip install --no-cache-dir --constraint /src/constraints.txt /src

FROM installed AS installed-cpu
# On x86-64 the package asks for ONNX Runtime's GPU build, most of which is a CUDA provider.
RUN /opt/gapcast/bin/pip uninstall --yes onnxruntime-gpu \
    && /opt/gapcast/bin/pip install --no-cache-dir --constraint /src/constraints.txt onnxruntime

FROM installed AS installed-cuda
# CUDA and cuDNN come as wheels, and the driver from the NVIDIA Container Toolkit.
RUN /opt/gapcast/bin/pip install --no-cache-dir --constraint /src/constraints.txt '/src[gpu]'

FROM ${BASE} AS runtime
RUN useradd --uid 10001 gapcast
USER 10001
ENV PATH=/opt/gapcast/bin:$PATH GAPCAST_HOST=0.0.0.0
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.getenv('GAPCAST_PORT', 8000))); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["gapcast"]
CMD ["serve"]

FROM runtime AS cuda
COPY --from=installed-cuda /opt/gapcast /opt/gapcast
# GKE mounts the driver under /usr/local/nvidia, and tells the loader nothing.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility GAPCAST_DEVICE=cuda \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib

FROM runtime AS cpu
COPY --from=installed-cpu /opt/gapcast /opt/gapcast
