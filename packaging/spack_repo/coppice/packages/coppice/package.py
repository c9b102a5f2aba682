from pathlib import Path

from spack.package import default_args, depends_on, extends, variant, version, when
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Coppice(CMakePackage):
    """Turns archives of performance profiles into HDF5 results, in parallel with MPI."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("python", default=True, description="Figures, reports and the Python package")

    with default_args(type="build"):
        depends_on("c")
        depends_on("cxx")
        depends_on("cmake@3.22:")
        depends_on("pkgconfig")

    # The library is static, so a project that links it needs all these too.
    depends_on("boost@1.74: +serialization")
    depends_on("cli11@2.1:")
    depends_on("eigen@3.4:")
    depends_on("fast-float@3.9:")
    depends_on("fmt@9.1:")
    depends_on("hdf5@1.10.7:")
    depends_on("libarchive@3.6:")
    depends_on("libdeflate@1.14:")
    depends_on("mpi", type=("build", "link", "run"))
    depends_on("pugixml@1.10:")
    depends_on("re2 +shared")
    depends_on("simdjson@3:")
    depends_on("spdlog@1.10:")
    depends_on("tomlplusplus@3.3:")
    depends_on("xxhash@0.8.1:")
    depends_on("zlib-api")

    with when("+python"):
        extends("python")
        with default_args(type=("build", "run")):
            depends_on("python@3.10:")
            depends_on("py-h5py@3.7:")
            depends_on("py-jinja2@3.1:")
            depends_on("py-matplotlib@3.6:")
            depends_on("py-numpy@1.24:")
            depends_on("py-pandas@1.5:")
            depends_on("py-python-dateutil")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define("COPPICE_BUILD_TESTS", False),
            self.define("COPPICE_LINK_ARCHIVES", False),
        ]
        if self.spec.satisfies("+python"):
            site_packages = self.spec["python"].package.purelib
            arguments.append(self.define("COPPICE_INSTALL_PYTHONDIR", site_packages))
        return arguments
