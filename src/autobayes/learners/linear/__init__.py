"""The weighted linear learner, and the head that it gives each view."""
