"""`Events` was a tuple, which the oldest protocols of pickle build in a way of their own."""

import pickle
from pathlib import Path

import pytest

import orbway as ow
from tests.pickles import private_names


@pytest.mark.parametrize("protocol", range(6))
def test_version_2_events_open_and_are_pickled_anew_as_todays(protocol):
    by_protocol = pickle.loads((Path(__file__).with_name("saves") / "version2-events.pickle").read_bytes())
    events = pickle.loads(by_protocol[protocol])
    again = pickle.dumps(events, protocol)
    assert private_names(again) == set()
    for each in events, pickle.loads(again):
        assert isinstance(each, ow.Events)
        ids = each.arrived, each.stuck, each.displaced, each.entered_link
        assert [part.tolist() for part in ids] == [[1], [2], [3], [4]]
