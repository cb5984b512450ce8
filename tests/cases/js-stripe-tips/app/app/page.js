import { tip } from './actions';

export default function Page() {
  return <form action={tip}><input name="email" /><button>Tip</button></form>;
}
