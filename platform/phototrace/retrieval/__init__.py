"""Finding an image's relatives in a collection: shortlist, verify, and search again from what was found."""
