project:
  output-dir: _docs

website:
  title: "podpce"
  site-url: "/"
  description: "Fast surrogates of simulated fields, with their mean, spread and Sobol maps"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
