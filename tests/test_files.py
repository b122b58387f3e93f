"""Result files in every format, their pairing, labels, and the command."""

import re
import tracemalloc
import warnings

import h5py
import meshio
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import podpce
from podpce import PCE, POD, PODPCE, mesh_weights, read_fields
from podpce.cli import jobs
from podpce.cli.command import build_parsers, main
from podpce.examples import Heat
from podpce.io import stacks
from podpce.surrogate.fitting import OUTPUT_TRANSFORMS, SOLVERS
from podpce.viz import views
from podpce.viz.report import render_report

HEAT = Heat(6)
POINTS = np.pad(HEAT.points, [(0, 0), (0, 1)])
CELLS = [("triangle", HEAT.triangles)]
X = podpce.design({"a": (1, 2), "b": (0, 1)}, 14).rename_axis(None)
A, B = X.to_numpy().T[:, :, None]
T = np.linspace(0, 1, len(POINTS))
Y = A * T + B * T**2
LINEAR_OPTIONS = {"order": 1, "solver": "ols"}


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_mesh(path, y, points=POINTS):
    meshio.Mesh(points, CELLS, {"u": y}).write(path)


WRITERS = {
    "npy": np.save,
    "npz": lambda path, y: np.savez_compressed(path, u=y),
    "mat": lambda path, y: scipy.io.savemat(path, {"u": y}),
    "h5": lambda path, y: write_hdf5(path, **{"results/u": y}),
    "nc": lambda path, y: xr.DataArray(y, name="u").to_netcdf(path),
    "txt": np.savetxt,
    "csv": lambda path, y: pd.DataFrame(y).to_csv(
        path, sep=";", decimal=",", header=False, index=False
    ),
}
MESH_WRITERS = dict.fromkeys(["vtk", "vtu", "xdmf"], write_mesh)


def write_runs(directory, numbers=range(1, 15), name="run{}.npy", write=np.save):
    directory.mkdir(exist_ok=True)
    for number, y in zip(numbers, Y, strict=False):
        if number is not None:
            write(directory / name.format(number), y)
    return directory


def assert_exact_predictions(model):
    assert_allclose(model.predict(X).reshape(Y.shape), Y, atol=1e-9)


@pytest.mark.parametrize("kind", WRITERS)
def test_stacks(tmp_path, kind):
    WRITERS[kind](path := tmp_path / f"all.{kind}", Y)
    assert_allclose(read_fields(path), Y, rtol=1e-15)
    assert_exact_predictions(PODPCE(**LINEAR_OPTIONS).fit(X, read_fields(path)))
    assert POD().fit(read_fields(path)).n_modes_ == 2


@pytest.mark.parametrize("kind", WRITERS | MESH_WRITERS)
def test_one_file_per_run(tmp_path, kind):
    write_runs(
        tmp_path, name=f"v2_run{{}}.{kind}", write=(WRITERS | MESH_WRITERS)[kind]
    )
    for files in (tmp_path, tmp_path / f"*.{kind}", tmp_path / f"v2_run{{run}}.{kind}"):
        assert_allclose(read_fields(files), Y, rtol=1e-15)
    model = PODPCE(**LINEAR_OPTIONS).fit(X, read_fields(tmp_path))
    assert_exact_predictions(model)
    if kind in MESH_WRITERS:
        exact = POD(weights=mesh_weights(HEAT.points, HEAT.triangles), center=True).fit(
            Y
        )
        assert_allclose(model.pod_.eigenvalues_, exact.eigenvalues_)


def test_transposed_stacks(tmp_path):
    scipy.io.savemat(path := tmp_path / "all.mat", {"u": Y.T, "v": -Y.T})
    with pytest.raises(ValueError, match="Select from u, v"):
        read_fields(path)
    with pytest.raises(ValueError, match="no variable w: it has u, v"):
        read_fields(path, "w")
    with pytest.raises(ValueError, match="axis 1, pass --run-dim"):
        PODPCE().fit(X, read_fields(path, "u"))
    assert_array_equal(read_fields(path, ["v", "u"], run_dim=1), np.hstack([-Y, Y]))
    pd.DataFrame(
        Y.T, pd.Index(T, name="time"), [f"run{i + 1}" for i in range(14)]
    ).iloc[:, ::-1].to_csv(path := tmp_path / "all.csv")
    assert_exact_predictions(PODPCE(**LINEAR_OPTIONS).fit(X, read_fields(path)))


def test_matlab_7_3_keeps_matlab_axis_order(tmp_path):
    with h5py.File(path := tmp_path / "all.mat", "w", userblock_size=512) as file:
        file["u"] = Y.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_array_equal(read_fields(path), Y)


def test_one_file_per_step_and_export(tmp_path):
    for run, y in enumerate(Y):
        (tmp_path / f"run{run}").mkdir()
        for step in {3: (0, 5), 4: (0, 10)}.get(run, (0, 5, 10)):
            mesh = meshio.Mesh(
                POINTS,
                CELLS,
                {"u": step * y, "v": np.outer(y, [1, 2, 0])},
                {"c": [y[HEAT.triangles[:, 0]]]},
            )
            mesh.write(tmp_path / f"run{run}/step{step}.vtu")
    with pytest.warns(
        UserWarning, match=r"run3.*covers only step 0 to 5.*run4.*lacks step 5"
    ):
        fields = read_fields(tmp_path / "run{run}/step{step}.vtu", ["u", "v", "c"])
    model = PODPCE(**LINEAR_OPTIONS).fit(X.rename(columns={"a": 'a<"&µ'}), fields)
    assert model.dropped_runs_ == [3, 4]
    labelled = model.label(model.predict(X.to_numpy()), "run")
    assert_allclose(labelled["u"].sel(step=10), 10 * Y, atol=1e-9)
    podpce.export(model, tmp_path / "out.vtu")
    mesh, mean = meshio.read(tmp_path / "out_0002.vtu"), model.label(model.mean_)
    assert_allclose(mesh.point_data["v_mean"], mean["v"][2])
    assert_allclose(mesh.cell_data["c_mean"][0], mean["c"][2])
    assert 'u_total_a<"&µ' in mesh.point_data
    podpce.export(model, tmp_path / "out.nc")
    assert_allclose(
        xr.load_dataset(tmp_path / "out.nc")["u_total"],
        model.label(model.sobol().total, "input")["u"],
    )
    with (
        pytest.raises(ValueError, match=r"\{step\}"),
        warnings.catch_warnings(action="ignore"),
    ):
        PODPCE().fit(X, read_fields(tmp_path / "run*/step*.vtu", "u"))


def test_xdmf_time_series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run in range(3):
        with meshio.xdmf.TimeSeriesWriter(f"run{run}.xdmf") as writer:
            writer.write_points_cells(POINTS, CELLS)
            for t in np.linspace(0, 2, 3 + run):
                writer.write_data(t, {"u": t * Y[run]})
    monkeypatch.chdir("/")
    with pytest.warns(UserWarning, match="interpolated"):
        assert_allclose(
            read_fields(tmp_path), np.linspace(0, 2, 4)[:, None] * Y[:3, None]
        )


@pytest.mark.parametrize("mismatch", ["moved", "refined"])
def test_mesh_mismatch_error_names_the_file(tmp_path, mismatch):
    write_runs(tmp_path, name="run{}.vtu", write=write_mesh)
    if mismatch == "moved":
        write_mesh(tmp_path / "run9.vtu", Y[8], 1.01 * POINTS)
    else:
        meshio.Mesh(np.eye(3), [("triangle", [[0, 1, 2]])], {"u": T[:3]}).write(
            tmp_path / "run9.vtu"
        )
    with pytest.raises(ValueError, match=r"run9\.vtu is not on the same mesh"):
        read_fields(tmp_path)


def test_deformed_meshes_are_averaged(tmp_path):
    for run, y in enumerate(Y):
        write_mesh(tmp_path / f"run{run}.vtu", y, A[run] * POINTS)
    with pytest.warns(UserWarning, match="deformed"):
        assert_allclose(read_fields(tmp_path).labels.mesh.points, A.mean() * POINTS)


@pytest.mark.parametrize(
    ("numbers", "index", "first_run", "expected_warning"),
    [
        (range(14), None, None, ""),
        ([1, 2, None, *range(4, 15)], None, None, "run 3"),
        ([*range(1, 14), 99], None, None, "run99.npy.*run 14"),
        ([None, *range(1, 14)], None, 0, "run 0"),
        (range(101, 115), None, 101, ""),
        (range(70, 0, -5), pd.Index(range(70, 0, -5), name="id"), None, ""),
        ([None, *range(1, 14)], pd.RangeIndex(14, name="run"), 0, "run 0"),
        (
            "nmlkjihgfedcba",
            pd.Index([f"C:\\old\\run{c}.npy" for c in "nmlkjihgfedcba"], name="file"),
            None,
            "",
        ),
        (
            range(14, 0, -1),
            pd.Index([f"case-{i:03d}" for i in range(14, 0, -1)], name="case"),
            None,
            "",
        ),
    ],
)
def test_pairing_never_shifts(tmp_path, numbers, index, first_run, expected_warning):
    fields = read_fields(write_runs(tmp_path, numbers), first_run=first_run)
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_exact_predictions(
            PODPCE(**LINEAR_OPTIONS).fit(
                X if index is None else X.set_axis(index), fields
            )
        )
    assert len(caught) == (1 if expected_warning else 0)
    assert re.search(expected_warning, " ".join(str(w.message) for w in caught))


def test_unpaired_runs_are_rejected(tmp_path):
    with pytest.raises(ValueError, match="--first-run"):
        PODPCE().fit(X, read_fields(write_runs(tmp_path, range(101, 115))))


@pytest.mark.parametrize("kind", ["npy", "npz", "mat", "h5", "nc", "vtu", "vtk"])
def test_corrupt_files_are_named_and_excluded(tmp_path, kind):
    write = (WRITERS | MESH_WRITERS)[kind]
    write_runs(tmp_path, name=f"run{{}}.{kind}", write=write)
    (tmp_path / f"run1.{kind}").write_bytes(b"")
    truncated = tmp_path / f"run5.{kind}"
    truncated.write_bytes(truncated.read_bytes()[:150])
    write(tmp_path / f"run8.{kind}", np.where(T > 0.5, np.inf, T))
    with pytest.warns(UserWarning, match=rf"run1\.{kind}.*run5\.{kind}.*run8\.{kind}"):
        model = PODPCE(**LINEAR_OPTIONS).fit(X, read_fields(tmp_path))
    assert model.dropped_runs_ == [0, 4, 7]
    assert_exact_predictions(model)


@pytest.mark.parametrize("short_runs", [[4], range(9)])
@pytest.mark.parametrize("overshoot", [0, 0.01])
def test_time_grids(tmp_path, short_runs, overshoot):
    rng = np.random.default_rng(0)
    for run, a in enumerate(A[:, 0]):
        t = np.linspace(0, 1 + overshoot * rng.random(), 30 + run)
        if run in short_runs:
            t = t[t < 0.3 + run / 20]
        elif run == 12:  # restarted from step 15
            t = np.append(t[:20], t[15:])
        np.savetxt(tmp_path / f"run{run}.dat", np.column_stack([t, a * t]))
    with pytest.warns(UserWarning, match="interpolated|did not finish") as caught:
        fields = read_fields(tmp_path)
    t = fields.labels.variables[0].along(0)
    is_complete = ~np.isin(range(14), short_runs)
    assert t[0] == 0 and 1 <= t[-1] <= 1 + overshoot
    assert "run4.dat covers only" in str(caught[-1].message)
    assert_allclose(fields[:][is_complete], (A * t)[is_complete], atol=1e-14)
    assert np.isnan(fields[:][~is_complete]).all()


def test_a_run_one_step_short_does_not_shorten_the_rest(tmp_path):
    for run, y in enumerate(Y):
        pd.DataFrame({"t": T, "u": y})[: -1 if run == 2 else None].to_csv(
            tmp_path / f"{run}.csv", index=False
        )
    with pytest.warns(UserWarning, match="2.csv covers only"):
        assert read_fields(tmp_path).shape == Y.shape


def test_peak_memory_is_bounded_and_limits_precede_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(stacks, "MAX_MEMORY_BYTES", 2**20)
    for run in range(100):
        np.save(tmp_path / f"run{run}.npy", np.full(50_000, run, float))
    tracemalloc.start()
    fields = read_fields(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 100 * 50_000 * 8 and list(fields[:, 7]) == list(range(100))
    for run in range(2):
        with h5py.File(tmp_path / f"huge{run}.h5", "w") as file:
            file.create_dataset("u", (10**6, 10**6), float, chunks=(10, 10))
    with pytest.raises(ValueError, match="exceeds the limit"):
        read_fields(tmp_path / "huge*.h5")


def test_xarray_labels_round_trip():
    runs = [f"m{i}" for i in range(14)]
    field = xr.DataArray(
        Y[:, :48].reshape(14, 6, 8),
        {"case": runs, "lat": range(6), "lon": range(8)},
        name="u",
        attrs={"units": "K"},
    )
    shuffled, design = (
        field.isel(case=slice(None, None, -1)).transpose("lat", "case", "lon"),
        X.set_axis(runs),
    )
    model = PODPCE(**LINEAR_OPTIONS, weights=1 + field["lat"]).fit(
        design, shuffled, run_dim="case"
    )
    labelled = model.label(model.predict(design), "case")
    assert (
        labelled.dims == field.dims
        and labelled.attrs == field.attrs
        and labelled.name == "u"
    )
    assert_allclose(labelled, field, atol=1e-12)
    assert (
        model.validate(
            design, shuffled.T.isel(lon=slice(None, None, -1)), run_dim="case"
        ).error
        < 1e-20
    )
    assert model.sobol().to_frame().index.names == ["input", "lat", "lon"]
    assert list(model.validate().to_frame().index) == runs[::-1]
    assert_allclose(
        model.sobol().aggregate(field["lat"] > 3).first,
        model.select(np.s_[4:]).sobol().aggregate().first,
    )
    with pytest.warns(UserWarning, match="only X has m0"):
        assert_allclose(
            PODPCE(**LINEAR_OPTIONS).fit(design, field[1:]).predict(design),
            field,
            atol=1e-12,
        )
    multivariate = PODPCE().fit(
        design,
        xr.Dataset({"u": field, "tiny": 1e-20 * field.isel(lat=1, lon=0, drop=True)}),
    )
    assert_allclose(multivariate.select("tiny").predict(design), 1e-20 * field[:, 1, 0])


def test_pandas_labels_round_trip():
    table = pd.DataFrame({"lift": A[:, 0], "drag": 1e-6 * B[:, 0]})
    model = PCE(**LINEAR_OPTIONS).fit(X, table[::-1])
    pd.testing.assert_frame_equal(
        model.label(model.predict(X)), table, check_names=False
    )
    assert model.validate(X, table[["drag", "lift"]]).error < 1e-20
    assert_allclose(model.sobol().aggregate("drag").first, [0, 1], atol=1e-12)
    assert model.sobol().to_frame().loc[("b", "drag"), "first"] == pytest.approx(1)


def run_command(*arguments):
    return main(list(map(str, arguments)))


def test_commands_from_design_to_predictions(tmp_path, capsys):
    design, out = tmp_path / "design.csv", tmp_path / "out"
    assert (
        run_command(
            "design", "a=1:2", "b=norm(0,1)", "m=@up,down", "-n", 20, "--out", design
        )
        == 0
    )
    assert (
        run_command("design", "a=1:2", "-n", 5, "--out", design) == 1
        and "'@up" in design.read_text()
    )
    runs = podpce.read_design(design)
    expected = np.outer(runs["a"] + (runs["m"] == "@up"), T) + runs[["b"]].to_numpy()
    (tmp_path / "results").mkdir()
    for run in runs.index.drop(7):
        write_mesh(tmp_path / f"results/run{run}.vtu", expected[run])
    assert (
        run_command(
            "fit", design, "--declare", "a=1:2", tmp_path / "results", "--out", out
        )
        == 0
    )
    output = capsys.readouterr()
    assert (
        "column run" in output.err
        and "no result for run 7" in output.err
        and "can be trusted" in output.out
    )
    html = (out / "report.html").read_text(encoding="utf-8")
    assert html.count("<img") == 6 and not re.search(
        r"(src|href)=.(?!data:)|<script|left out\. ", html
    )
    for name in ("p.csv", "p.npy", "p.nc", "p.vtu"):
        assert (
            run_command(
                "predict", out / "model.podpce", design, "--out", tmp_path / name
            )
            == 0
        )
    assert_allclose(pd.read_csv(tmp_path / "p.csv", index_col=0), expected, atol=1e-8)
    assert_allclose(np.load(tmp_path / "p.npy"), expected, atol=1e-8)
    assert_allclose(
        xr.load_dataset(tmp_path / "p.nc")["prediction"], expected, atol=1e-8
    )
    assert_allclose(
        meshio.read(tmp_path / "p.vtu").point_data["prediction_7"],
        expected[7],
        atol=1e-8,
    )
    assert (
        run_command("export", out / "model.podpce", "--out", tmp_path / "maps.vtu") == 0
    )


def test_commands_escape_names_and_report_failures(tmp_path, capsys, monkeypatch):
    names = ["<script>alert(1)</script>", "$\\frac{$", "=SUM(A1)", "_g"]
    table = pd.DataFrame(
        dict(zip(names, [A[:, 0], B[:, 0], (A + B)[:, 0], (A * B)[:, 0]], strict=True))
    ).astype(object)
    table.iloc[3, 2] = "FAILED"
    table.to_csv(design := tmp_path / "<i>.csv")
    fit = (
        "fit",
        design,
        "--outputs",
        ",".join(names[2:]),
        "--out",
        out := tmp_path / "out",
    )
    assert run_command(*fit) == 0 and "rows 4" in capsys.readouterr().err
    html = (out / "report.html").read_text(encoding="utf-8")
    assert (
        "<script" not in html
        and "<i>" not in html
        and "&lt;script&gt;" in html
        and "figure is left out" not in html
    )
    assert run_command("predict", out / "model.podpce", design, "--level", 0.9) == 0
    assert capsys.readouterr().out.startswith("run,'=SUM(A1),_g,'=SUM(A1) lower,")

    def raise_disk_full(*_):
        raise OSError("No space left on device")

    before = {path: path.read_bytes() for path in out.iterdir()}
    monkeypatch.setattr(jobs.PCE, "save", raise_disk_full)
    for arguments, cause in [
        ((*fit, "--order", 1), "No space"),
        ((*fit, "--inputs", "nope"), "no column nope"),
        (("fit", design, "--out", out), "--outputs"),
        (("fit", tmp_path / "none.csv", "--out", out), "No such file"),
        (("fit", design, tmp_path / "*.vtu", "--out", out), "No result file"),
        (("predict", design, design), "no podpce model"),
        (
            ("predict", out / "model.podpce", design, "--out", design),
            "the design itself",
        ),
    ]:
        assert run_command(*arguments) == 1
        assert re.match(f"podpce: .*{cause}", capsys.readouterr().err.splitlines()[-1])
    assert before == {path: path.read_bytes() for path in out.iterdir()}


def test_report_leads_with_too_few_runs(tmp_path):
    X[:4].to_csv(tmp_path / "design.csv")
    for name in ("vx", "vy"):
        np.save(tmp_path / f"{name}.npy", np.sin(9 * Y[:4]))
    assert (
        run_command(
            "fit", tmp_path / "design.csv", tmp_path / "v*.npy", "--out", tmp_path
        )
        == 0
    )
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", html)[:3] == [
        "Too few runs to trust this model",
        "vx",
        "vy",
    ]


def test_variables_of_different_sizes(tmp_path):
    write_runs(
        tmp_path,
        name="{}.npz",
        write=lambda path, y: np.savez(path, u=y, probe=y[:3], end=y[-1]),
    )
    model = PODPCE(**LINEAR_OPTIONS).fit(
        X, read_fields(tmp_path, ["u", "probe", "end"])
    )
    assert_allclose(model.label(model.predict(X))["probe"], Y[:, :3], atol=1e-12)
    assert "figure is left out" not in render_report(model)
    podpce.export(model, tmp_path / "out.nc")
    assert_allclose(xr.load_dataset(tmp_path / "out.nc")["end_mean"], Y[:, -1].mean())


def test_volume_mesh_is_weighted_and_sliced(tmp_path):
    axis = np.linspace(0, 1, 5)
    points = np.stack(
        np.meshgrid(3 * axis, 2 * axis**2, axis, indexing="ij"), -1
    ).reshape(-1, 3)
    corner = np.arange(125).reshape(5, 5, 5)[:-1, :-1, :-1].reshape(-1, 1)
    hexahedra, profile = (
        corner + np.array([0, 25, 30, 5, 1, 26, 31, 6]),
        np.sin(np.pi * points[:, 2]),
    )
    for run, a in enumerate(A):
        data = {"u": a * profile}, {"c": [a * profile[hexahedra].mean(axis=1)]}
        meshio.Mesh(points, [("hexahedron", hexahedra)], *data).write(
            tmp_path / f"{run}.vtu"
        )
    fields = read_fields(tmp_path, ["u", "c"])
    assert_allclose([fields.weights[:125].sum(), fields.weights[125:].sum()], 6)
    model = PODPCE(**LINEAR_OPTIONS).fit(X, fields)
    assert views(model)[0].title == "u at z = 0.5"
    assert "figure is left out" not in render_report(model)


def test_missing_input_error_names_the_design_row(tmp_path):
    fields = read_fields(write_runs(tmp_path, [None, None, *range(3, 15)]))
    with (
        warnings.catch_warnings(action="ignore"),
        pytest.raises(ValueError, match="row 9, column b"),
    ):
        PODPCE().fit(X.assign(b=X["b"].mask(X.index == 9)), fields)


def test_fit_offers_every_solver_and_transform():
    parser, arguments = build_parsers()["fit"], ["design.csv", "--out", "study"]
    for solver in {"auto", *SOLVERS} - {"quadrature"}:
        assert parser.parse_args([*arguments, "--solver", solver]).solver == solver
    for name in OUTPUT_TRANSFORMS:
        assert parser.parse_args([*arguments, "--transform", name]).transform == name


def test_fit_names_the_file_that_blocks_the_output_directory(tmp_path, capsys):
    (file := tmp_path / "study").touch()
    assert run_command("fit", "design.csv", "--out", file / "a") == 1
    assert f"--out={file / 'a'}: {file} is a file" in capsys.readouterr().err
