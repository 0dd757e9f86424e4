"""Named indices into MediaPipe's face mesh, and the layout of the appearance vector that is sampled
at them. Left is the person's own left."""

from typing import Final

MESH_POINTS: Final = 468
POINTS: Final = 478
"""The mesh, then five points for the right iris and five for the left, each centre first."""

RIGHT_IRIS, LEFT_IRIS = 468, 473
RIGHT_EYE_OUTER, RIGHT_EYE_INNER, LEFT_EYE_INNER, LEFT_EYE_OUTER = 33, 133, 362, 263
RIGHT_LID_UPPER, RIGHT_LID_LOWER, LEFT_LID_UPPER, LEFT_LID_LOWER = 159, 145, 386, 374
RIGHT_MOUTH_CORNER, LEFT_MOUTH_CORNER = 61, 291
LIP_TOP, LIP_UPPER_INNER, LIP_LOWER_INNER, LIP_BOTTOM = 0, 13, 14, 17
NOSE_BASE, CHIN = 2, 152

EYE_CORNERS: Final = (RIGHT_EYE_OUTER, RIGHT_EYE_INNER, LEFT_EYE_INNER, LEFT_EYE_OUTER)

# Each outline starts at the image's left and runs along the top first.
RIGHT_EYE: Final = (33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7)
LEFT_EYE: Final = (362, 398, 384, 385, 386, 387, 388, 466, 263, 249, 390, 373, 374, 380, 381, 382)
RIGHT_BROW: Final = (70, 63, 105, 66, 107, 55, 65, 52, 53, 46)
LEFT_BROW: Final = (336, 296, 334, 293, 300, 276, 283, 282, 295, 285)
OUTER_LIPS: Final = (
    61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146,
)  # fmt: skip
INNER_LIPS: Final = (
    78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95,
)  # fmt: skip
OVAL: Final = (
    234, 127, 162, 21, 54, 103, 67, 109, 10, 338, 297, 332, 284, 251, 389, 356, 454, 323,
    361, 288, 397, 365, 379, 378, 400, 377, 152, 148, 176, 149, 150, 136, 172, 58, 132, 93,
)  # fmt: skip

RIGID: Final = (
    *EYE_CORNERS, 6, 168, 197, 195, 5, 4, 10, 109, 338, 67, 297, 103, 332, 54, 284, 21, 251,
    162, 389, 127, 356, 234, 454, 143, 372, 122, 351,
)  # fmt: skip
"""Points that expressions hardly move, and that a hand over the mouth leaves in view."""

SKIN: Final = (
    0, 5, 6, 8, 9, 13, 14, 17, 26, 29, 36, 37, 40, 47, 50, 52, 55, 56, 60, 61, 66, 68, 69, 70, 81,
    85, 87, 90, 104, 107, 108, 110, 111, 118, 119, 131, 145, 151, 159, 164, 165, 167, 170, 171,
    178, 182, 186, 188, 190, 193, 199, 201, 204, 205, 206, 210, 213, 214, 216, 222, 247, 256, 259,
    266, 267, 270, 277, 280, 282, 285, 286, 290, 291, 296, 298, 299, 300, 311, 315, 317, 320, 333,
    336, 337, 339, 340, 347, 348, 360, 374, 386, 391, 393, 395, 396, 402, 406, 410, 412, 414, 417,
    421, 424, 425, 426, 430, 433, 434, 436, 442, 467,
)  # fmt: skip
"""Where the feature maps are sampled: over the whole face, most densely on the lips, lids and
brows. The appearance there shows what the points do not: wrinkles, teeth, tongue."""

SKIN_COARSE: Final = (
    5, 9, 13, 17, 35, 50, 61, 98, 105, 138, 140, 159, 164, 179, 221, 244, 265, 280, 291, 327, 334,
    367, 369, 386, 403, 441, 464,
)  # fmt: skip

RIGHT_BROW_INNER, RIGHT_BROW_MIDDLE, RIGHT_BROW_OUTER = 107, 105, 70
LEFT_BROW_INNER, LEFT_BROW_MIDDLE, LEFT_BROW_OUTER = 336, 334, 300
NOSE_BALL = 4
CUPIDS_BOW: Final = (39, 37, 0, 267, 269)
RIGHT_INNER_BROW: Final = (107, 55, 66, 65)
LEFT_INNER_BROW: Final = (336, 285, 296, 295)
RIGHT_CHEEK: Final = (36, 142, 129, 203)
LEFT_CHEEK: Final = (266, 371, 358, 423)
"""Beside the nose, where a sneer lifts the cheek as well as a smile does."""

# Outlines of the skin in which expressions make wrinkles.
NASAL_ROOT: Final = (107, 9, 336, 285, 417, 351, 419, 197, 196, 122, 193, 55)
RIGHT_NASOLABIAL: Final = (36, 129, 92, 186, 57, 212, 207, 205)
LEFT_NASOLABIAL: Final = (266, 358, 322, 410, 287, 432, 427, 425)
BELOW_RIGHT_CORNER: Final = (57, 43, 106, 204, 211, 210, 212)
BELOW_LEFT_CORNER: Final = (287, 273, 335, 424, 431, 430, 432)
CHIN_BOSS: Final = (83, 18, 313, 406, 418, 262, 428, 199, 208, 32, 194, 182)

# The parts of the appearance vector: the last layers of the trunk and the heads, then two of the
# trunk's feature maps at SKIN and SKIN_COARSE. Profiles store it, so a change needs a migration.
FINE_CHANNELS, COARSE_CHANNELS = 32, 64
DEEP: Final = slice(0, 1312)
FINE: Final = slice(DEEP.stop, DEEP.stop + len(SKIN) * FINE_CHANNELS)
COARSE: Final = slice(FINE.stop, FINE.stop + len(SKIN_COARSE) * COARSE_CHANNELS)
APPEARANCE_SIZE: Final = COARSE.stop
