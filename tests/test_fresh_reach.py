import pytest

import ecimp


def test_expected_new_users_by_hand():
    planner = ecimp.Planner(["a", "b"], 1)
    planner.observe({"a": list("pqrs"), "b": list("rstu")}, [1])
    planner.next_campaign()
    assert planner.explain([1])["expected_new"].to_dict() == pytest.approx({"a": 4, "b": 4})
