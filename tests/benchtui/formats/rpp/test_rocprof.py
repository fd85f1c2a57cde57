import pytest

HEADER = '"Name","Calls","TotalDurationNs","AverageNs","Percentage"'
JOINED_HEADER = HEADER.replace("Name", "HIP Kernel Name")
ROW = '"void blur<float, 3>(float*) [clone .kd]",10,25000,2500,62.5'
VOXEL = "OUTPUT_PERFORMANCE_LOGS_HIP_VOXEL_2025-03-04_05-06-07"


def test_v3_has_a_range_and_a_deviation(write, read):
    path = write("1_kernel_stats.csv", HEADER + ',"MinNs","MaxNs","StdDev"', ROW + ",2000,4000,1.5e+02")
    (row,) = read(path).kernels
    assert row["kernel"] == "void blur<float, 3>(float*) [clone .kd]"
    assert (row["calls"], row["total"], row["average"], row["share"]) == (10, 25e-6, 2.5e-6, 62.5)
    assert (row["average.min"], row["average.max"], row["average.sd"]) == (2e-6, 4e-6, 1.5e-7)


def test_a_per_case_file_is_labelled_by_its_path(write, read, tmp_path):
    folder = "OUTPUT_PERFORMANCE_LOGS_HIP_2025-03-04_05-06-07/Tensor_PLN3/case_21"
    write(f"{folder}/output_case21_bitDepth5_oft_interpolationType3.stats.csv", HEADER, ROW)
    (row,) = read(tmp_path).kernels
    labels = [row[name] for name in ("suite", "augmentation", "depth", "layout", "parameter")]
    assert labels == ["image", "resize", "i8", "PLN3", "interpolationTypeLanczos"]


def test_a_consolidated_file_adds_only_what_its_parts_lack(write, read, tmp_path):
    other = "other,1,5,5,100"
    write(f"{VOXEL}/Tensor_PKD3/case_4/output_case4.stats.csv", HEADER, ROW)
    write(f"{VOXEL}/consolidated_results_Tensor_PKD3.stats.csv", JOINED_HEADER, ROW, ROW, other, other)
    found = read(tmp_path)
    assert len(found.runs) == 1
    assert [row["augmentation"] for row in found.kernels] == ["flip_voxel", None]


def test_separators_give_the_group_and_repeated_names_stay(write, read):
    rows = "0,0,0,0,0", "color_augmentations,0,0,0,0", "k,1,5,5,100", "k,1,6,6,100"
    found = read(write("consolidated_results.stats.csv", JOINED_HEADER, *rows))
    assert [row["group"] for row in found.kernels] == ["color_augmentations"] * 2


@pytest.mark.parametrize(
    ("name", "row"),
    [("a_hip_api_stats.csv", ROW), ("a.hsa_stats.csv", ROW), ("renamed.csv", "hipMalloc,1,5,5,100")],
)
def test_api_statistics_are_not_kernels(write, read, tmp_path, name, row):
    path = write(name, HEADER, row)
    assert not read(tmp_path).kernels
    assert "not of kernels" in read(path).problems[0]


@pytest.mark.parametrize("bad", ['"cut,10,2', "k,1,5", "k,1.000,5,5,1", "k,1,5,nan,1", "\ufffd\0"])
def test_a_bad_row_costs_that_row(write, read, bad):
    found = read(write("results.stats.csv", HEADER, bad, ROW))
    assert len(found.kernels) == 1
    assert found.problems[0].startswith("1 row not understood, the first at line 2")


def test_a_spreadsheet_export(write, read):
    lines = "Nightly;;;;", ";;;;", "NAME;CALLS;TOTALDURATIONNS;AVERAGENS;PERCENTAGE", "k;2;9;4,5;62,5", ";;;;"
    found = read(write("results.csv", *lines))
    assert ([(row["average"], row["share"]) for row in found.kernels], found.problems) == (
        [(4.5e-9, 62.5)],
        [],
    )


@pytest.mark.parametrize(
    ("last", "kernels"),
    [
        ("Total,5,30,12,100", ["a", "b"]),
        ("Total,5,30,6,50", ["a", "b"]),
        ("Sum,5,30,,", ["a", "b"]),
        ("sum,5,20,4,40", ["a", "b", "sum"]),
    ],
)
def test_a_row_of_totals_is_no_kernel_but_a_kernel_may_have_its_name(write, read, last, kernels):
    found = read(write("results.stats.csv", HEADER, "a,1,6,6,20", "b,4,24,6,80", last))
    assert ([row["kernel"] for row in found.kernels], found.problems) == (kernels, [])
