"""Learning what the search uses: the projection of keypoints, and the judge of shared graphics."""
