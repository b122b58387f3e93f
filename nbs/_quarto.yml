project:
  type: website

format:
  html:
    theme: default
    css: styles.css
    toc: true
    html-math-method: mathml
    grid:
      body-width: 900px
      sidebar-width: 280px

website:
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Start
        contents:
          - guides/01_start.ipynb
          - guides/00_reading.ipynb
      - section: Modes
        contents:
          - data/01_inner_products.ipynb
          - href: pod/02_eigenproblem.ipynb
            text: ★ Proper orthogonal decomposition
          - pod/05_gram.ipynb
          - pod/06_sketching.ipynb
          - pod/07_policy.ipynb
          - pod/08_streaming.ipynb
          - pod/10_gappy.ipynb
      - section: Polynomial chaos
        contents:
          - href: pce/01_polynomials.ipynb
            text: ★ Orthogonal polynomials
          - href: pce/02_multi_indices.ipynb
            text: ★ Multi-indices
          - inputs/01_marginals.ipynb
          - pce/05_coordinates.ipynb
          - href: pce/06_expansion.ipynb
            text: ★ The expansion
          - href: pce/07_least_squares.ipynb
            text: ★ Least squares
          - pce/08_quadrature.ipynb
          - pce/09_greedy.ipynb
      - section: The automatic solver
        contents:
          - pce/10_prior.ipynb
          - pce/11_maps.ipynb
          - pce/12_hyperparameters.ipynb
          - pce/13_projection.ipynb
          - pce/14_screening.ipynb
          - pce/15_bayes.ipynb
      - section: Statistics, and trust
        contents:
          - href: analysis/01_exact_statistics.ipynb
            text: ★ Joining POD and PCE
          - analysis/03_sobol.ipynb
          - href: analysis/04_validation.ipynb
            text: ★ Validation
          - pce/17_posterior.ipynb
          - analysis/05_bands.ipynb
          - analysis/06_index_intervals.ipynb
          - inputs/02_dependence.ipynb
          - analysis/07_shapley.ipynb
          - analysis/08_risk.ipynb
      - section: Real studies
        contents:
          - decoders/05_quantities.ipynb
          - analysis/09_sampled_statistics.ipynb
          - decoders/06_box_cox.ipynb
          - regressors/03_gaussian_process.ipynb
          - analysis/16_what_if.ipynb
          - analysis/10_failure_regions.ipynb
      - section: What to do next
        contents:
          - inputs/04_designs.ipynb
          - analysis/11_next_runs.ipynb
          - analysis/12_calibration.ipynb
          - analysis/13_sampling.ipynb
      - section: Whole studies
        contents:
          - guides/04_monte_carlo.ipynb
          - guides/06_graetz.ipynb
          - guides/03_files.ipynb
          - guides/07_rounds.ipynb
          - guides/05_peaks.ipynb
          - guides/08_failure.ipynb
          - guides/02_large_data.ipynb
          - guides/09_coming_from.ipynb
      - section: Plots and widgets
        contents:
          - viz/06_explorer.ipynb
          - viz/03_plots.ipynb
          - viz/04_report.ipynb
          - viz/01_fields.ipynb
          - viz/02_views.ipynb
          - viz/05_panels.ipynb
          - viz/07_lessons.ipynb
      - section: Files
        contents:
          - io/00_layout.ipynb
          - io/01_tables.ipynb
          - io/02_designs.ipynb
          - io/03_formats.ipynb
          - io/04_fields.ipynb
          - io/11_stacks.ipynb
          - io/12_run_files.ipynb
          - io/05_pairing.ipynb
          - io/06_grids.ipynb
          - data/05_meshes.ipynb
          - io/10_exporting.ipynb
      - section: Reference
        contents:
          - reference/01_api.ipynb
          - cli/02_command.ipynb
          - reference/02_benchmarks.ipynb
          - reference/03_limits.ipynb
          - serialization/01_schema.ipynb
          - pce/16_builder.ipynb
          - pce/18_analytic_functions.ipynb
          - examples/02_heat.ipynb
          - reference/04_sources.ipynb
      - section: How it is built
        contents:
          - reference/05_architecture.ipynb
          - models/04_base.ipynb
          - models/06_estimators.ipynb
          - models/01_arguments.ipynb
          - surrogate/02_fitting.ipynb
          - surrogate/01_base.ipynb
          - surrogate/03_record.ipynb
          - surrogate/04_cross_validation.ipynb
          - surrogate/05_parts.ipynb
          - decoders/01_base.ipynb
          - decoders/02_transform.ipynb
          - decoders/03_scaling.ipynb
          - decoders/04_modes.ipynb
          - regressors/01_base.ipynb
          - regressors/02_expansions.ipynb
          - analysis/02_statistics.ipynb
          - analysis/14_monte_carlo.ipynb
          - analysis/15_residuals.ipynb
          - analysis/17_summary.ipynb
          - analysis/18_terms.ipynb
          - serialization/04_model_file.ipynb
          - serialization/02_archive.ipynb
          - serialization/03_migration.ipynb
          - data/06_containers.ipynb
          - data/07_training.ipynb
          - data/04_layout.ipynb
          - data/02_sources.ipynb
          - data/03_snapshots.ipynb
          - inputs/03_space.ipynb
          - pod/09_estimator.ipynb
          - pce/04_basis.ipynb
          - pce/03_products.ipynb
          - viz/08_model.ipynb
          - cli/01_demo.ipynb
          - cli/03_jobs.ipynb
          - common/01_checks.ipynb
          - common/02_parallel.ipynb
          - common/03_files.ipynb
          - common/04_transforms.ipynb
          - common/05_tables.ipynb
          - common/06_folds.ipynb
          - common/07_containers.ipynb
          - examples/03_refusals.ipynb
          - reference/00_package.ipynb
          - examples/00_package.ipynb
          - viz/00_package.ipynb

metadata-files: [nbdev.yml]
