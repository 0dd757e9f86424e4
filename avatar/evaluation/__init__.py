"""`mien evaluate`: loading a labelled dataset, predicting its labels, and scoring them."""
