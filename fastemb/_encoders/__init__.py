"""Sentence encoders that learn: from texts alone, from labels or partners, and from a teacher."""
