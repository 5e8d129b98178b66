// Packs the built checkout for the registry, into the folder that the argument names: `turnrecord`,
// which has no binaries, and the package that has them for this platform.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];
const BINARIES = ["bindings-node/turnrecord.node", "bindings-node/turn-record"];

const checkout = fileURLToPath(new URL("..", import.meta.url));
const { scripts, devDependencies, ...manifest } = JSON.parse(
  readFileSync(join(checkout, "package.json")),
);
const { name, version, description, license } = manifest;

// npm accepts a package from a workflow only if this is the repository that the workflow ran in.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: path } = process.env;
const repository = server && path ? { type: "git", url: `git+${server}/${path}.git` } : undefined;

/** `files` are pairs of a path in the checkout and one in the package. */
function pack(fields, files) {
  const folder = mkdtempSync(join(tmpdir(), "turnrecord-"));
  try {
    for (const [from, to] of [["LICENSE", "LICENSE"], ...files])
      cpSync(join(checkout, from), join(folder, to), { recursive: true });
    writeFileSync(join(folder, "package.json"), JSON.stringify({ ...fields, repository }, null, 2));
    const words = ["pack", "--loglevel=warn", "--pack-destination", resolve(process.argv[2])];
    execFileSync("npm", words, { cwd: folder, stdio: "inherit" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const files = manifest.files.filter((file) => !BINARIES.includes(file));
const optionalDependencies = Object.fromEntries(PLATFORMS.map((it) => [`${name}-${it}`, version]));
pack(
  { ...manifest, files, optionalDependencies },
  ["README.md", ...files].map((file) => [file, file]),
);

pack(
  {
    name: `${name}-${process.platform}-${process.arch}`,
    version,
    description,
    license,
    os: [process.platform],
    cpu: [process.arch],
    // So that Alpine does not install binaries that it cannot load.
    libc: process.platform === "linux" ? ["glibc"] : undefined,
    main: "turnrecord.node",
  },
  BINARIES.map((file) => [file, basename(file)]),
);
