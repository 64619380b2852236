from datetime import UTC, datetime, timedelta

import pytest

from vmflow.core.retention import Retention, Taken

NOW = datetime(2026, 3, 18, 2, tzinfo=UTC)  # A Wednesday.
NEW = Taken("new", NOW)


def ago(days, **traits):
    return Taken(str(days), NOW - timedelta(days=days), **traits)


def kept(retention, older, new=NEW):
    expired = retention.expired(older, new)
    return [each.name for each in older if each.name not in expired]


@pytest.mark.parametrize(
    ("retention", "days"),
    [
        (Retention(), list(range(1, 21))),
        (Retention(last=0), []),
        (Retention(last=3), [1, 2]),
        (Retention(daily=4), [1, 2, 3]),
        (Retention(weekly=3), [2, 9, 16]),
        (Retention(last=2, daily=3, weekly=2), [1, 2, 9]),
    ],
)
def test_each_rule_keeps_its_own_and_the_new_one_counts(retention, days):
    assert kept(retention, [ago(day) for day in range(1, 21)]) == list(map(str, days))


def test_a_rerun_does_not_replace_the_days_first():
    assert kept(Retention(daily=1), [ago(0.02), ago(0.01), ago(1)]) == ["0.02"]


def test_one_that_cannot_be_used_takes_no_good_ones_place():
    assert kept(Retention(last=2), [ago(1, is_usable=False, has_failed=True), ago(2), ago(3)]) == ["2"]


def test_one_that_may_yet_become_ready_stays_and_takes_no_good_ones_place():
    assert kept(Retention(last=2), [ago(1, is_usable=False), ago(2), ago(3)]) == ["1", "2"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (Retention(daily=3), ["1", "2"]),
        (Retention(), ["1", "2", "3"]),
        (Retention.read("from a later release"), ["1", "2", "3"]),
        (Retention(last=1), []),
    ],
)
def test_no_run_removes_what_the_rules_that_it_was_taken_under_would_keep(rules, expected):
    assert kept(Retention(last=1), [ago(days, rules=rules) for days in (1, 2, 3)]) == expected


def test_one_whose_rules_are_not_known_goes_by_those_of_its_fellows():
    assert kept(Retention(last=1), [ago(1, rules=Retention(daily=3)), ago(2), ago(3)]) == ["1", "2"]


@pytest.mark.parametrize("rules", [Retention(), Retention(0), Retention(5, 7), Retention(weekly=4)])
def test_rules_are_read_as_they_were_stored(rules):
    assert Retention.read(str(rules)) == rules


def test_partial_ones_never_push_out_the_last_whole_one():
    older = [ago(1, is_whole=False), ago(2), ago(3)]
    assert kept(Retention(last=1), older, NEW._replace(is_whole=False)) == ["2"]
