// Shows the scene that the page holds, and says in words if it cannot.
const notice = document.getElementById("notice");

async function show() {
  if (!window.molstar) throw new Error("Mol* could not be loaded");
  const viewer = await molstar.Viewer.create("viewer", {
    layoutIsExpanded: false, layoutShowControls: false, layoutShowLog: false, layoutShowRemoteState: false,
    viewportShowExpand: false, viewportShowAnimation: false, viewportShowSelectionMode: false,
    viewportShowControls: false, volumeStreamingDisabled: true, extensions: ["mvs"],
  });
  window.viewer = viewer;
  if (!viewer.plugin.canvas3d) throw new Error("this browser has no WebGL");
  await viewer.loadMvsData(document.getElementById("scene").textContent, "mvsj");
  if (viewer.plugin.managers.structure.hierarchy.current.structures.length < 2) {
    throw new Error("the structures could not be superposed");
  }
  notice.hidden = true;
}

notice.textContent = "Loading the structures…";
show().catch((error) => { notice.textContent = `No viewer: ${error.message}.`; });
