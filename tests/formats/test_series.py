from datetime import UTC, datetime

import numpy as np
import pytest

import orbway as ow
from orbway.files._options import Options
from orbway.formats.tables._series import FLOW, LEVEL, RAIN, read_series


@pytest.fixture
def read(tmp_path):
    def read(text, quantity=FLOW, column=None):
        (path := tmp_path / "series.csv").write_text(text, encoding="utf-8")
        return read_series(path, Options(), quantity, column)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "hours,flow\n0,2\n1.5,40.5\n",
        "Q (m³/s),t_s\n2,0\n40.5,5400",
        "flow m3 s,Time (min)\n2,0\n40.5,90\n",
        "Gauge;Mill Creek\nFrom;2024-01-01;2024-02-01\n\nTime [h];Discharge\n0;2\n;\n1,5;40,5\n",
        "time,flow\nmin,l/s\n0,2000\n90,40500\n",
        "time,flow\n0 s,2\n90 min,40.5\n",
        "0:00,2\n1:30,40.5\n",
        "time (mm:ss),flow\n0:00,2\n90:00,40.5\n",
        "# made by a model\n# hours flow\n0.0e+00 2.0e+00\n1.5e+00 4.05e+01\n",
        ",days,rain,inflow,note\n0,0,7,2,low\n1,0.0625,8,40.5,high\n",
        "Zeit (h),Abfluss\n0,2\n1.5,40.5\n",
    ],
)
def test_times_from_the_start_come_in_many_forms(read, text):
    series = read(text)
    assert (series.pairs(None).tolist(), series.first_date) == ([[0, 2], [5400, 40.5]], None)


@pytest.mark.parametrize(
    "text",
    [
        "date,flow\n2024-03-12T22:30,2\n2024-03-13T00:00,40.5\n",
        "12/03/2024 22:30,2\n13/03/2024 00:00,40.5\n",
        "when,flow\n3/12/24 10:30 PM,2\n3/13/24 12:00 AM,40.5\n",
        "date (mm/dd/yyyy),flow\n03/12/2024 22:30,2\n03/12/2024 24:00,40.5\n",
        "Datum;Zeit;Q\n12.03.2024;22:30;2\n13.03.2024;00:00;40.5\n",
        "Ordinate,Date,Time,Flow\n1,12Mar2024,22:30,2\n2,12Mar2024,24:00,40.5\n",
        "time,date,flow\n22:30,2024/03/12,2\n00:00,2024/03/13,40.5\n",
        'site,timestamp,flow\n7,"Mar 12, 2024 22:30 AEST",2\n7,"Mar 13, 2024 00:00 AEST",40.5\n',
    ],
)
def test_so_do_dates(read, text):
    series = read(text)
    assert series.first_date == datetime(2024, 3, 12, 22, 30)
    assert series.pairs(datetime(2024, 3, 12, 22)).tolist() == [[1800, 2], [7200, 40.5]]


def test_a_change_of_the_clocks_takes_no_time(read):
    series = read("date,flow\n2024-03-31T01:30+01:00,1\n2024-03-31T03:00+02:00,2\n")
    assert series.pairs(datetime(2024, 3, 31, tzinfo=UTC))[:, 0].tolist() == [1800, 3600]


@pytest.mark.parametrize(
    ("quantity", "heading", "value"),
    [
        (FLOW, "flow (cfs)", 0.028316847),
        (FLOW, "flow_ML/d", 1 / 86.4),
        (FLOW, "flow in m3/h", 1 / 3600),
        (LEVEL, "Level (m AHD)", 1),
        (FLOW, "flow_m3_day", 1 / 86400),
        (FLOW, "flow_MLd", 1 / 86.4),
        (FLOW, "Flow kcfs", 28.316847),
        (FLOW, "flow m3/s (100 yr)", 1),
        (RAIN, "rain (mm.h-1)", 1),
        (RAIN, "rain in mm an hour", 1),
        (RAIN, "rain (mm s-1)", 3600),
        (RAIN, "rain_mm_day", 1 / 24),
        (LEVEL, "tide_ft", 0.3048),
        (RAIN, "rain_mm_per_hour", 1),
        (RAIN, "rain mm/day", 1 / 24),
        (RAIN, "Intensity (in/hr)", 25.4),
    ],
)
def test_a_heading_gives_the_unit(read, quantity, heading, value):
    assert read(f"hours,{heading}\n0,1\n", quantity).values == pytest.approx([value])


@pytest.mark.parametrize(
    "text",
    [
        "minutes,rain (mm)\n10,5\n20,0\n50,3\n",
        "minutes,rain in mm\n0,0\n10,5\n20,0\n50,3\n",
        "minutes,cumulative rain (cm)\n0,10\n10,10.5\n20,10.5\n50,10.8\n",
        "minutes,cumulative (mm)\n10,5\n20,5\n50,8\n",
        "From (min),To (min),Intensity (mm/h)\n0,10,30\n10,20,0\n20,50,6\n",
        "start,end,rain_mm\n2024-01-01,2024-01-01 00:10,5\n2024-01-01 00:10,2024-01-01 00:20,0\n"
        "2024-01-01 00:20,2024-01-01 00:50,3\n",
        "date,mm\n2024-01-01 00:10,5\n2024-01-01 00:20,0\n2024-01-01 00:50,3\n",
    ],
)
def test_a_depth_of_rain_fell_since_the_row_above(read, text):
    pairs = read(text, RAIN).pairs(datetime(2024, 1, 1))
    assert np.interp([-9, 9, 590, 900, 1210, 2990, 3010], *pairs.T) == pytest.approx([0, 30, 30, 0, 6, 6, 0])


def test_one_of_several_columns_is_chosen_by_its_heading(read):
    text = "hours,North (l/s),South\n0,1000,2\n"
    assert [read(text, column=column).values[0] for column in ("north", "South")] == [1, 2]
    with pytest.raises(ow.FormatError, match="no one column 'East'"):
        read(text, column="East")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "is empty"),
        ("hours,flow\n", "no rows under its headings on line 1"),
        ("hours\n0\n1\n", "line 1 .* needs a time and a value"),
        ("hours,flow\n0,1\n\n2,1\n1,1\n", "line 5: '1' is no later than '2' on line 4"),
        ("hours,flow\n0,1\n0,2\n", "line 3: '0' is no later"),
        ("time,flow\n0,1\n6,1\n", "line 2: '0' could be seconds or hours"),
        ("0,1\n6,1\n", "line 1: '0' could be seconds or hours"),
        ("date,flow\n01/02/2024,1\n02/02/2024,1\n", "line 2: .* its day or its month first"),
        ("date,flow\n13/02/2024,1\n02/14/2024,1\n", "line 3: .* isn't a whole date"),
        ("date,flow\n2024-01-01,1\n14:00,1\n", "line 3: .* isn't a whole date"),
        ("date,flow\n2024-01-01T00:00Z,1\n2024-01-02T00:00,1\n", "line 3: .* another time zone"),
        ("date,flow\n2024-03-10 01:00 XST,1\n2024-03-10 03:00 XDT,1\n", "line 3: .* another time zone"),
        ("hours,flow\n,1\n1,2\n", "line 2: '' isn't"),
        ("hours,flow\n#DIV/0!,1\n1,2\n", "line 2: '#DIV/0!' isn't"),
        ("hours,flow\n0,\n1,2\n", "line 2: the value is missing"),
        ("hours,flow\n0,1\n1,-5\n", "line 3: -5 is too low"),
        ("hours,level\n0,1\n1,-999\n", "line 3: -999 marks a missing value"),
        ("hours,flow\n0,1\n1,9999\n", "line 3: 9999 marks a missing value"),
        ("hours,flow_mgd\n0,1\n", "line 1: .* states no known unit"),
        ("hours,stage_m\n0,1\n", "line 1: .* states no known unit"),
        ("hours,level_m3s\n0,1\n", "line 1: .* states no known unit"),
        ("hours,rain (0.1 mm)\n1,1\n", "line 1: .* states no known unit"),
        ("hours,total rain (mm)\n0,0\n1,10\n2,30\n3,35\n", "line 1: .* may be a running sum"),
        ("start (h),end (h),rain (mm)\n0,1,1\n2,3,1\n", "line 3 doesn't begin where"),
        ("Year,Month,Day,Flow\n2024,1,9,10\n", "line 1 has its dates in pieces"),
        ("hours,flow\n0,1\n1,2,5\n", "line 3 has more fields"),
        ("hours;flow\n0;1.250\n", "line 2: 1.250 could have a decimal mark"),
        ("hours,flow\n0,1\n1,2\nTotal,3\n", "line 4: 'Total' isn't a time"),
        ("hours,a,b\n0,1,2\n", "line 1 has 2 columns that could be the values"),
        ("hours,flow (gal/min)\n0,1\n", "line 1: .* states no known unit"),
        ("hours,rain\n0,1\n", "line 1: .* states no known unit"),
        ("hours,rain (mm)\n0,4\n1,2\n", "line 2 has rain that fell before the first time"),
    ],
)
def test_a_faulty_or_doubtful_series_is_refused_with_its_line(read, text, message):
    with pytest.raises(ow.FormatError, match=message):
        read(text, RAIN if "rain" in text else LEVEL if "level" in text else FLOW)
