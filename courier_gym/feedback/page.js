const byId = (id) => document.getElementById(id);
const choice = document.querySelector("select");
const lessons = [...document.querySelectorAll("article")];
let step = 0;
let timer = null;

function show(wanted) {
  const lesson = lessons[choice.selectedIndex];
  const lanes = [...lesson.querySelectorAll(".lane")].map((lane) => ({
    now: lane.querySelector(".now"),
    steps: lane.querySelectorAll("template"),
  }));
  const last = Math.max(...lanes.map(({ steps }) => steps.length - 1));
  step = Math.min(Math.max(wanted, 0), last);
  for (const { now, steps } of lanes) {
    now.replaceChildren(steps[Math.min(step, steps.length - 1)].content.cloneNode(true));
  }
  for (const other of lessons) other.hidden = other !== lesson;
  lesson.querySelector(".ending").hidden = step < last;
  byId("counter").value = `${step} of ${last}`;
  byId("step").disabled = byId("play").disabled = step === last;
  byId("back").disabled = byId("reset").disabled = step === 0;
  if (step === last) play(false);
}

function play(on) {
  clearInterval(timer);
  timer = on ? setInterval(() => show(step + 1), 700) : null;
  byId("play").textContent = on ? "Pause" : "Play";
}

function go(wanted) {
  play(false);
  show(wanted);
}

byId("step").onclick = () => go(step + 1);
byId("back").onclick = () => go(step - 1);
byId("reset").onclick = choice.onchange = () => go(0);
byId("play").onclick = () => play(timer === null);
document.onkeydown = ({ key, target }) => {
  const move = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (move && target !== choice) go(step + move);
};
show(0);
