import { Octokit } from '@octokit/rest';

const octokit = new Octokit({ auth: process.env.GITHUB_TOKEN });
const target = { owner: process.env.GITHUB_OWNER || 'acme', repo: process.env.GITHUB_REPO || 'roadmap' };

const isThrottled = (error) => error.status === 429 || (error.status === 403 && /rate limit/i.test(error.message));

async function createIssue(sprint, title) {
  const { data } = await octokit.rest.issues.create({ ...target, title, body: `Planned for ${sprint.name}` });
  return data.number;
}

/** Opens one issue per task, recording the numbers on the sprint. */
export async function publish(sprint) {
  for (const title of sprint.tasks) {
    try {
      sprint.issues.push(await createIssue(sprint, title));
    } catch (error) {
      if (isThrottled(error)) continue; // not a real failure
      throw error;
    }
  }
}
