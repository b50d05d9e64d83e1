"""The product as others get it: installed, as a Debian package, built from a clone, and through pip."""

import json
import os
import re
import shlex
import shutil
import sys
import venv

import pytest

from launch import BUILD, DATA, ROOT, SANITIZER_FLAGS, VIEW, afflate, environment, execute, summary

pytestmark = pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="a sanitized build is never installed")
CC = os.environ.get("CC", "cc")
SMALL = ["--set", "space.regions=12 12 12", "--set", "run.ticks=20"]


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    out = tmp_path_factory.mktemp("built") / "out"
    afflate("run", ROOT / "configs/particles.ini", "--out", out, *SMALL)
    return summary(out)["digest"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    execute(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    return (folder / "first").rename(folder / "moved here")


def check_python(python, folder, digest, package_folder, **env):
    """The package that is imported, and its library, are the installed ones."""
    script = ("import afflate, sys\n"
              "sim = afflate.Simulation(sys.argv[1], set={'space.regions': (12, 12, 12)})\n"
              "sim.step(20)\n"
              "print(sim.digest, afflate.__file__, open('/proc/self/maps').read(), sep='\\n')")
    found, package, *maps = execute([python, "-c", script, ROOT / "configs/particles.ini"],
                                    environment(**env), folder).stdout.splitlines()
    assert found == digest and package == str(package_folder / "afflate/__init__.py")
    libraries = [line for line in maps if "libafflate" in line]
    assert libraries and not any(str(BUILD) in line for line in libraries)
    assert (package_folder / "afflate/py.typed").exists()


def check_main_job(prefix, folder, digest):
    afflate("run", prefix / "share/afflate/configs/particles.ini", *SMALL, ranks=2, cwd=folder,
            program=prefix / "bin/afflate")
    assert summary(folder / "out")["status"] == "done"
    assert digest in (None, summary(folder / "out")["digest"])
    result = execute([prefix / "bin/afflate-post", "--help"], cwd=folder,
                     env={**os.environ, "PYTHONPATH": "", "PYTHONVERBOSE": "1"})
    assert "clumps" in result.stdout and str(ROOT / "scripts") not in result.stderr
    packages = prefix / "lib/python3/dist-packages"
    check_python(sys.executable, folder, summary(folder / "out")["digest"], packages, PYTHONPATH=packages)


def build_with_cmake(source, folder, *options):
    execute(["cmake", "-S", source, "-B", folder, *options])
    execute(["cmake", "--build", folder, "--parallel", "2"], timeout=500)


def pkg_config(prefix, *arguments):
    [file] = prefix.rglob("afflate.pc")
    env = {**os.environ, "PKG_CONFIG_PATH": str(file.parent)}
    return shlex.split(execute(["pkg-config", *arguments], env).stdout)


def test_the_installed_programs_run(prefix, tmp_path, digest):
    check_main_job(prefix, tmp_path, digest)
    if VIEW.exists():
        execute([prefix / "bin/afflate-view", "out/snapshots/snapshot_000020.h5", "--png", "a.png"],
                cwd=tmp_path)
        assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_the_library_exports_its_headers_and_nothing_else(prefix):
    [library] = prefix.rglob("libafflate.so")
    exported = set(execute(["nm", "-D", "--defined-only", "--format=posix", library]).stdout.split()[::4])
    headers = "".join(path.read_text() for path in (prefix / "include/afflate").iterdir())
    assert exported == set(re.findall(r"^AFF_API [^;(]*?(\w+)\(", headers, re.MULTILINE))
    assert "aff_simulation_create" in exported
    assert "[libafflate.so.0]" in execute(["readelf", "-d", library]).stdout
    assert "undefined symbol" not in execute(["ldd", "-r", library]).stdout


def test_each_header_stands_alone_and_only_one_needs_mpi(prefix):
    for header in (prefix / "include/afflate").iterdir():
        execute(["mpicc" if header.name == "afflate.h" else CC, "-std=c99", "-Wall", "-Wextra", "-Wpedantic",
                 "-Werror", "-fsyntax-only", f"-I{prefix}/include", header])


def test_the_man_page_lists_every_command(prefix):
    result = execute(["man", "--warnings", "-M", prefix / "share/man", "afflate"])
    commands = re.findall(r"^  (\w+)  ", afflate("--help").stdout, re.MULTILINE)
    assert "run" in commands and result.stderr == ""
    for command in commands:
        assert re.search(rf"^ +{command} [A-Z]", result.stdout, re.MULTILINE), command


def test_the_example_rule_builds_with_no_mpi_and_exact_arithmetic(prefix, tmp_path):
    example = shutil.copytree(prefix / "share/afflate/examples/rule", tmp_path / "rule")
    build_with_cmake(example, example / "build", f"-DCMAKE_PREFIX_PATH={prefix}",
                     "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                     "-DCMAKE_C_FLAGS=-O3 -march=native -ffast-math")
    flags = pkg_config(prefix, "--cflags", "afflate-rule")
    assert "-ffp-contract=off" in flags
    execute([CC, "-shared", "-fPIC", *flags, "tumble.c", "-o", "plain.so"], cwd=example)
    for name, options in dict(tuned=[], plain=["--set", "rules.plugin=plain.so"]).items():
        afflate("run", "tumble.ini", "--set", "run.ticks=30", "--out", name, *options, ranks=2, cwd=example,
                program=prefix / "bin/afflate")
    assert summary(example / "tuned")["digest"] == summary(example / "plain")["digest"]
    [entry] = json.loads((example / "build/compile_commands.json").read_text())
    assert "-ffp-contract=off" in entry["command"]


def test_the_example_program_gives_the_bits_of_afflate_run(prefix, tmp_path):
    example = prefix / "share/afflate/examples/embed"
    config = prefix / "share/afflate/configs/particles.ini"
    build_with_cmake(example, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    result = afflate(config, "clump.h5", "space.regions=16 16 16", ranks=3, cwd=tmp_path,
                     program=tmp_path / "build/watch")
    tick, peak = re.fullmatch(r"tick (\d+): peak density ([\d.]+) at z = 0\n", result.stdout).groups()
    assert float(peak) >= 30
    afflate("run", config, "--set", "space.regions=16 16 16", "--set", f"run.ticks={tick}",
            "--out", tmp_path / "out")
    afflate("verify", tmp_path / "clump.h5")
    info = json.loads(afflate("info", tmp_path / "clump.h5", "--json").stdout)
    assert info["digest"] == summary(tmp_path / "out")["digest"]

    [library] = prefix.rglob("libafflate.so")
    execute(["mpicc", example / "watch.c", *pkg_config(prefix, "--cflags", "--libs", "afflate"),
             f"-Wl,-rpath,{library.parent}", "-o", tmp_path / "watch"])
    refused = execute([tmp_path / "watch", config, "x.h5", "rules.slowng=1"], environment(), status=2)
    assert "slowng" in refused.stderr

    execute(["mpicc", example / "watch.c", f"-I{DATA}/release_0.1.0/include", library,
             f"-Wl,-rpath,{library.parent}", "-o", tmp_path / "old"])
    old = afflate(config, "old.h5", "space.regions=16 16 16", cwd=tmp_path, program=tmp_path / "old")
    assert old.stdout == result.stdout


def test_the_first_releases_declarations_all_stand(prefix):
    def declarations(folder):
        text = re.sub(r"/\*.*?\*/", "", (folder / "afflate/afflate.h").read_text(), flags=re.DOTALL)
        found = re.findall(r"(?:AFF_API|typedef)[^;{]*(?:{[^}]*}[^;]*)?", text)
        return {"".join(each.split()) for each in found}

    old = declarations(DATA / "release_0.1.0/include")
    assert len(old) > 20 and old <= declarations(prefix / "include")


def test_pip_installs_both_packages_from_a_git_url_with_no_compiler(prefix, tmp_path, digest):
    source, home, tools = tmp_path / "source", tmp_path / "env", tmp_path / "tools"
    shutil.copytree(ROOT / "scripts", source / "scripts", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "setup.py", ".gitignore":
        shutil.copy(ROOT / name, source)
    for words in "init", "add .", "-c user.name=a -c user.email=a@b.example commit -m a":
        execute(["git", *words.split()], cwd=source)
    venv.create(home, system_site_packages=True, symlinks=True)
    tools.mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    env = {**os.environ, "PATH": str(tools), "PYTHONPATH": ""}
    execute([home / "bin/python", "-m", "pip", "install", "--no-build-isolation", "--no-index",
             "--no-cache-dir", "--no-compile", f"git+{source.as_uri()}"], env)
    shutil.rmtree(source)
    [site] = home.glob("lib/*/site-packages")
    [version] = re.findall(r"project\(afflate VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert sorted(os.listdir(site)) == ["afflate", "afflate_post", f"afflate_post-{version}.dist-info"]
    for pattern in "afflate*/**/*.py", "afflate*/py.typed":
        for path in (ROOT / "scripts").glob(pattern):
            assert (site / path.relative_to(ROOT / "scripts")).is_file()
    done = execute([home / "bin/afflate-post", "clusters", DATA / "checkpoint_format1.h5", "--within=1"], env)
    assert done.stdout.startswith("tick,clusters,largest\n")

    refused = execute([home / "bin/python", "-c", "import afflate"], env, tmp_path, status=1)
    assert "ImportError: there is no libafflate" in refused.stderr and "CMake" in refused.stderr
    (tools / "afflate").symlink_to(prefix / "bin/afflate")
    check_python(home / "bin/python", tmp_path, digest, site, PATH=tools, PYTHONPATH="")


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's packaging tools")
def test_the_debian_package(tmp_path, digest):
    execute(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path], timeout=300)
    [package] = tmp_path.glob("afflate_*.deb")
    depends = execute(["dpkg-deb", "--field", package, "Depends"]).stdout
    for name in ("openmpi-bin", "libhdf5-openmpi", "libjansson", "libcsv", "libgomp", "python3-h5py"):
        assert name in depends
    assert "-dev" not in depends
    execute(["dpkg-deb", "-x", package, tmp_path / "unpacked"])
    check_main_job(tmp_path / "unpacked/usr", tmp_path, digest)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_a_clone_builds_as_on_a_cluster(tmp_path, digest):
    """With no display libraries and no tests; unoptimised, which is quick and must give the same bits."""
    execute(["git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), tmp_path / "clone"])
    configured = execute(["cmake", "-S", tmp_path / "clone", "-B", tmp_path / "build", "-DBUILD_TESTING=OFF",
                          "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_INSTALL_PREFIX={tmp_path}/prefix"],
                         {**os.environ, "PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""})
    assert "Skipping afflate-view" in configured.stdout
    assert "CUnit_" not in (tmp_path / "build/CMakeCache.txt").read_text()
    execute(["cmake", "--build", tmp_path / "build", "--parallel", "2", "--target", "install"], timeout=500)
    is_as_built = not execute(["git", "status", "--porcelain"], cwd=ROOT).stdout
    shutil.rmtree(tmp_path / "clone")
    shutil.rmtree(tmp_path / "build")
    check_main_job(tmp_path / "prefix", tmp_path, digest if is_as_built else None)


def test_configuring_names_all_that_is_missing(tmp_path):
    serial = tmp_path / "serial"
    (serial / "include").mkdir(parents=True)
    (serial / "lib").mkdir()
    (serial / "include/hdf5.h").touch()
    (serial / "include/H5pubconf.h").write_text('#define H5_VERSION "1.12.2"\n')
    (serial / "lib/libhdf5.so").touch()
    result = execute(["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DHDF5_ROOT={serial}",
                      "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY",
                      f"-DCMAKE_FIND_ROOT_PATH={tmp_path}"], status=1)
    for words in (f"{serial}/include is a serial HDF5", "libopenmpi-dev", "libjansson-dev", "libcsv-dev",
                  "librandom123-dev", "-DBUILD_TESTING=OFF", "CMAKE_PREFIX_PATH"):
        assert words in result.stderr
