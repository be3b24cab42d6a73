"""`cmake --install`, and the manual's C++ programs built against what it installs."""

import pytest

from harness import BIN_DIR, ROOT, examples, run

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(BIN_DIR.parent.name != "build", reason="installs the release build"),
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run(["cmake", "--install", BIN_DIR.parent, "--prefix", folder])
    return folder


def first_example(page, language, replace=None):
    return next(block.code for block in examples(page, replace) if block.language == language)


def configure(folder, prefix, component, source, *options, expect=0):
    project = first_example("docs/install.md", "cmake", {"core": component})
    (folder / "CMakeLists.txt").write_text(project)
    (folder / "main.cc").write_text(source)
    command = ["cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options]
    return run(command, cwd=folder, expect=expect)


def build_and_run(folder, *arguments):
    run(["cmake", "--build", "build"], cwd=folder, timeout=600)
    return run([folder / "build/transpose", *arguments]).stdout


def test_programs_and_protocol(prefix):
    for program in ("reaxis", "reaxis-server"):
        installed, built = (run([at / program, "--version"]) for at in (prefix / "bin", BIN_DIR))
        assert installed.stdout == built.stdout
    assert (prefix / "share/reaxis/proto/reaxis/v1/tensor_service.proto").is_file()


def test_core_needs_no_grpc(prefix, tmp_path):
    source = first_example("docs/install.md", "cpp")
    configure(tmp_path, prefix, "core", source, "-DCMAKE_DISABLE_FIND_PACKAGE_gRPC=ON")
    assert build_and_run(tmp_path) == "0 3 1 4 2 5 "


def test_client(prefix, server, tmp_path):
    source = first_example("docs/clients.md", "cpp", {"localhost:50051": server.address})
    configure(tmp_path, prefix, "client_only", source)
    assert build_and_run(tmp_path) == "0 3 1 4 2 5 "
    link = (tmp_path / "build/build.ninja").read_text()
    assert "libreaxis_wire" in link
    assert "libreaxis_exec" not in link
    assert "libtbb" not in link


def test_the_client_target_brings_the_engine_too(prefix, server, tmp_path):
    remote = first_example("docs/clients.md", "cpp", {"localhost:50051": server.address})
    local = first_example("docs/install.md", "cpp")
    source = remote.replace("main()", "Remote()").replace('<< " ";\n}', '<< " ";\n  return 0;\n}')
    source += local.replace("main() {", "main() {\n  Remote();")
    configure(tmp_path, prefix, "client", source)
    assert build_and_run(tmp_path) == "0 3 1 4 2 5 " * 2


def test_a_program_written_for_the_release(prefix, server, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(transpose CXX)
        find_package(reaxis REQUIRED COMPONENTS core client)
        add_executable(transpose "{ROOT}/tests/release/library.cc")
        target_link_libraries(transpose PRIVATE reaxis::core reaxis::client)
    """)
    run(["cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"], cwd=tmp_path)
    assert build_and_run(tmp_path, server.address) == "all holds"


def test_client_without_grpc_says_what_is_missing(prefix, tmp_path):
    no_grpc = "-DCMAKE_DISABLE_FIND_PACKAGE_gRPC=ON"
    refused = configure(tmp_path, prefix, "client", "", no_grpc, expect=1)
    assert "needs gRPC's CMake package" in " ".join(refused.stderr.split())
