"""Whether an image's content makes sense: captions against Normal and Abnormal Rules."""
