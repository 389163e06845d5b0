"""What a file says about itself. Any of it can be forged or stripped, so none of it is evidence."""
