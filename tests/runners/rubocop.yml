AllCops:
  NewCops: enable
  SuggestExtensions: false
  TargetRubyVersion: 2.6

# Comments that begin with `#:` are type signatures.
Layout/LeadingCommentSpace:
  Enabled: false

Metrics:
  Enabled: false
