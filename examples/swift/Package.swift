// swift-tools-version:5.6
// First write the model here: xdsl-xnnpack compile model.pt2 --emit c --target arm64 -o Sources/CNet/net
import PackageDescription

let package = Package(
  name: "Net",
  products: [.library(name: "Net", targets: ["Net"])],
  targets: [
    .target(
      name: "CNet",
      exclude: ["net/CMakeLists.txt", "net/example.c", "net/net.weights", "net/written-by-xdsl-xnnpack.txt"],
      // A debug build would run the model many times as slowly. Only a local package may have such flags.
      cSettings: [.unsafeFlags(["-O2"])]
    ),
    .target(name: "Net", dependencies: ["CNet"]),
  ]
)
