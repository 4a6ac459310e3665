"""A module per kind of member, each named in ``pipeline.registry``. It has two functions.

``members(study, protocol, refit)`` lists the kind's members in a study, and imports nothing heavy.
``fit(name, trials, split, seed, runtime, **options)`` fits one, and returns a ``Fit`` per row.
"""
