behavior:
  # A changed snapshot is written beside the old one for review, except under CI=true.
  update: auto
test:
  runner: nextest
  # `cargo insta test` fails on a snapshot that no test uses.
  unreferenced: reject
