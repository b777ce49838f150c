// The task and the model, and the controls that only some tasks have.

import { byId, offer } from "./elements.js";

let models = [];
let offeredTask = null;

export const hasModels = () => models.length > 0;
export const chosenTask = () => byId("job").elements.task.value;
export const chosenModel = () => models.find((model) => model.name === byId("model").value);

export function offerTasks(served) {
  models = served;
  const buttons = [...byId("job").elements.task];
  for (const button of buttons) button.parentElement.hidden = modelsFor(button.value).length === 0;
  if (modelsFor(chosenTask()).length === 0) buttons.find((button) => !button.parentElement.hidden).checked = true;
}

// A new task begins with its general model, which takes any file. Without one, the model stays if it can.
export function offerModels() {
  const task = chosenTask();
  const able = modelsFor(task);
  const general = task !== offeredTask && able.find((each) => each.channels.length === 0);
  const model = general || able.find((each) => each === chosenModel()) || able[0];
  offeredTask = task;
  offer(byId("model"), able.map((each) => each.name));
  byId("model").value = model.name;
  for (const label of document.querySelectorAll("[data-tasks]")) {
    label.hidden = !label.dataset.tasks.split(" ").includes(task);
  }
}

function modelsFor(task) {
  return models.filter((model) => model.tasks.includes(task));
}
