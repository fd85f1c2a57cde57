import pytest

from benchtui.formats.rpp import names, places


@pytest.mark.parametrize(
    ("name", "augmentation", "depth", "layout", "parameter"),
    [
        ("crop_and_patch_u8_f16_Tensor_HIP_PLN3_toPKD3", "crop_and_patch", "u8_f16", "PLN3→PKD3", None),
        ("tensor_max_i8_Tensor_PLN3", "tensor_max", "i8", "PLN3", None),
        ("color_to_greyscale_u8_Tensor_PLN3", "color_to_greyscale", "u8", "PLN3→PLN1", None),
        ("box_filter_u8_Tensor_HIP_PLN1_toPLN1_kSize7", "box_filter", "u8", "PLN1", "kernelSize7"),
        (
            "sobel_f32_Tensor_PKD3_to_PKD3_kernelSize5_gradientY",
            "sobel",
            "f32",
            "PKD3",
            "kernelSize5_gradientY",
        ),
        ("add_scalar_Tensor_PKD3", "add_scalar", None, "PKD3", None),
        ("resize_u8_BatchPD_HOST_PKD3_toPLN3", "resize", "u8", "PKD3→PLN3", None),
        ("log1p", "log1p", None, None, None),
        ("normalize_4d_axisMask12", "normalize", None, "4d", "axisMask12"),
        ("tensor_or_tensor_3d_u16_broadcast_input1", "tensor_or_tensor", "u16", "3d", "broadcast_input1"),
        ("normalize_u8_f163d_axisMask2", "normalize", "u8_f16", "3d", "axisMask2"),
        ("concat_i8_", "concat", "i8", None, None),
    ],
)
def test_names_become_columns(name, augmentation, depth, layout, parameter):
    variant = names.parse(name)
    assert (variant.augmentation, variant.depth, variant.layout) == (augmentation, depth, layout)
    assert variant.parameter == parameter


def test_case_numbers_are_per_suite():
    cases = [
        names.labels(names.Variant("slice"), suite, None)["case"] for suite in ("image", "voxel", "audio")
    ]
    assert cases == [92, 1, 5]


def test_an_unknown_image_augmentation_has_the_fallback_group_and_no_case():
    labels = names.labels(names.parse("sparkle_u8_Tensor_PKD3"), "image", "HIP")
    assert (labels["augmentation"], labels["group"], labels["case"]) == ("sparkle", "miscellaneous", None)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("QA_RESULTS_HIP", ("qa", "image", "HIP")),
        ("QA_RESULTS_HOST_VOXEL", ("qa", "voxel", "HOST")),
        ("QA_RESULTS_MISC_HIP", ("qa", "misc", "HIP")),
        ("OUTPUT_PERFORMANCE_AUDIO_LOGS_HOST", ("performance", "audio", "HOST")),
        ("OUTPUT_PERFORMANCE_LOGS_HIP_VOXEL", ("performance", "voxel", "HIP")),
    ],
)
def test_folder_names(name, expected):
    folder = places.result_folder(f"{name}_2025-01-02_03-04-05")
    assert (folder.purpose, folder.suite, folder.backend) == expected
    assert folder.started is not None


def test_an_impossible_date_is_no_start():
    assert places.result_folder("QA_RESULTS_HIP_2025-19-02_03-04-05").started is None
