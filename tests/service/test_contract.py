"""Requests generated from openapi.yaml, valid and not, find no 500 and no answer outside the contract."""

from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

schema = schemathesis.openapi.from_path(Path(__file__).parents[2] / "openapi.yaml")
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@schema.parametrize()
@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_generated_requests_keep_the_contract(case, shipped):
    case.call_and_validate(base_url=str(shipped.base_url), checks=CHECKS)


@schema.include(method="POST").parametrize()
@settings(max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
def test_generated_series_that_reach_a_model_keep_the_contract(case, shipped):
    case.query = {}
    if isinstance(case.body, dict):
        case.body.pop("model", None)
    case.call_and_validate(base_url=str(shipped.base_url), checks=CHECKS)
