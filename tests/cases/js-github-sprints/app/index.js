import express from 'express';
import { publish } from './lib/publish.js';

const app = express();
app.use(express.json());

const sprints = [];

app.get('/sprints', (req, res) => res.json(sprints));

app.post('/sprints', async (req, res) => {
  const { name, tasks } = req.body ?? {};
  if (!name || !Array.isArray(tasks) || !tasks.length || tasks.some((t) => typeof t !== 'string')) {
    return res.status(400).json({ error: 'name and tasks (a list of titles) are required' });
  }

  const sprint = { id: sprints.length + 1, name, tasks, issues: [], state: 'publishing' };
  sprints.push(sprint);
  try {
    await publish(sprint);
  } catch (error) {
    sprint.state = 'incomplete';
    return res.status(502).json({ error: error.message, remaining: tasks.slice(sprint.issues.length) });
  }
  sprint.state = 'published';
  res.status(201).json({ id: sprint.id, state: sprint.state, created: tasks.length });
});

const PORT = process.env.PORT || 3000;
app.listen(PORT, () => console.log(`Sprint pusher on ${PORT}`));
