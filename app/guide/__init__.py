"""Routes a symptom in everyday words to a failure class."""
