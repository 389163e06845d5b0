"""The `auto` method: align the images, measure what each fails to explain in another, score, and solve."""
