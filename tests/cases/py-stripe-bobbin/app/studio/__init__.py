"""Bobbin: rent a sewing machine by the hour."""
