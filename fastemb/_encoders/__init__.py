"""These sentence encoders learn from texts alone, from labels or partners, and from a teacher."""
