format: jb-book
root: index
parts:
  - caption: The method
    chapters:
      - file: problem
      - file: good-turing
      - file: bound
      - file: lsvi
      - file: algorithm
  - caption: The evidence
    chapters:
      - file: synthetic
        sections: [{glob: experiments/synthetic-*}]
      - file: topical
        sections: [{glob: experiments/topical-*}]
      - file: weibo
        sections: [{glob: experiments/weibo-*}]
      - file: twitter
        sections: [{glob: experiments/twitter-*}]
      - file: travel
        sections: [{glob: experiments/travel-*}]
      - file: new-posts
      - file: ablations
      - file: worlds
      - file: claims
      - file: cost
  - caption: Beyond the paper
    chapters:
      - file: fresh-reach
      - file: planner
      - file: adapting
  - caption: Reference
    chapters:
      - file: reference/notation
      - file: reference/readings
      - file: reference/data
      - file: reference/files
      - file: reference/api
      - file: reference/contributing
      - file: reference/bibliography
