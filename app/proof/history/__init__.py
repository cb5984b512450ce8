"""Histories as data: how they are made, played, told and shrunk."""
