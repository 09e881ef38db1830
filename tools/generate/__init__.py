"""Derives the typed C calls, the Python stubs and the manual's reference from the descriptors.

Each file is written between a pair of markers, and all else in it is left alone. An operator whose
prototype stands outside the markers of its family's header has a hand-written typed call.
"""
