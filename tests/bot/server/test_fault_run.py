"""The short version of `benchmarks/faults.py`."""

import pytest

from benchmarks import faults


@pytest.mark.timeout(600)
async def test_no_turn_is_lost_doubled_or_misplaced(tmp_path, model, database, request):
    postgres = request.getfixturevalue("postgres_server") if database.startswith("postgresql") else None
    result = await faults.measure(tmp_path, model, postgres, turns=50)
    assert {name: result[name] for name in faults.PROMISES} == dict.fromkeys(faults.PROMISES, 0)
    assert result["answered"] == 50 and result["faults"]["kill"] == 1
