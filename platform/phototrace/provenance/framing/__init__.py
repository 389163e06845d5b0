"""The pictures inside posts, collages and clips, and links between the files that hold them."""
