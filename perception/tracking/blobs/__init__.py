"""The `blobs` tracker: Oliver, Pentland and Bérard (1997), LAFTER, sections 2 to 4.

Colour segmentation finds and follows a face, as in the paper. The one large departure is `layout`:
the size and shape of a patch of skin cannot tell a face from a hand, or from a face before a
skin-coloured wall, so a linear model on HOG features verifies each blob and corrects its position.
"""
