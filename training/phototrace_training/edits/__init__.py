"""The one set of edits that every kind of training draws on."""
