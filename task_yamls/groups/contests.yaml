# No aggregate: reports print each contest by itself.
group: contests
task:
  - contest_aime_2025
  - contest_aime_2026
  - contest_hmmt_feb_2025
  - contest_hmmt_nov_2025
  - contest_hmmt_feb_2026
  - contest_apex_2025
  - contest_apex_shortlist
metadata:
  version: 1
