"""Game records: writing, reading and exporting them."""
