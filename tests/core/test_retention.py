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
    assert kept(Retention(last=2), [ago(1, is_usable=False), ago(2), ago(3)]) == ["2"]


def test_partial_ones_never_push_out_the_last_whole_one():
    older = [ago(1, is_whole=False), ago(2), ago(3)]
    assert kept(Retention(last=1), older, NEW._replace(is_whole=False)) == ["2"]
