"""What a recogniser knows: labelled segments, their edits and their saved form."""
