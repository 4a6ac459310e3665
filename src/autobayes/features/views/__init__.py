"""Views: functions of one trial, fixed or fitted without labels, and what is fitted on them."""
