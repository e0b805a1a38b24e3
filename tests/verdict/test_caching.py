import pytest

from formwork.constraint import Constraint
from formwork.errors import ConstraintError
from formwork.verdict import caching


class ParticularError(ConstraintError):
    pass


@pytest.mark.parametrize(("seconds", "compiles"), [(60, 1), (0, 2)])
def test_a_refusal_is_repeated_without_its_work_until_it_expires(monkeypatch, seconds, compiles):
    monkeypatch.setattr(caching, "REFUSAL_SECONDS", seconds)
    seen = []

    def refuse(constraint):
        seen.append(constraint)
        raise ParticularError("No.", "tools")

    compiled = caching.compiled_once(refuse, len)
    for _ in range(2):
        with pytest.raises(ParticularError, match="No") as refusal:
            compiled(Constraint.from_schema({"const": "\ud800"}))
        assert refusal.value.param == "tools"
    assert len(seen) == compiles
