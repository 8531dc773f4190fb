makes a team:
  state: teams.present
  args: {name: ops, members: [ann, bob]}
  pillar: &pillar {directory: {token: plum-Orchard-4471}}
  answers:
    - {request: 'GET https://directory.example/api/teams/ops', status: 404}
    - request: PUT https://directory.example/api/teams/ops
      sent: {members: [ann, bob]}
      sent_headers: {Authorization: Bearer plum-Orchard-4471}
      status: 201
    - {request: 'GET https://directory.example/api/teams/ops', body: {members: [ann, bob]}}
  changes: {members: {old: null, new: [ann, bob]}}

leaves a team that is right alone:
  state: teams.present
  args: {name: ops, members: [ann]}
  pillar: *pillar
  answers:
    - {request: 'GET https://directory.example/api/teams/ops', body: {members: [ann]}}
  changes: {}

removes a team:
  state: teams.absent
  args: {name: ops}
  pillar: *pillar
  answers:
    - {request: 'GET https://directory.example/api/teams/ops', body: {members: []}}
    - {request: 'DELETE https://directory.example/api/teams/ops', status: 204}
    - {request: 'GET https://directory.example/api/teams/ops', status: 404}
  changes: {removed: ops}

tells of a refusal:
  state: teams.absent
  args: {name: ops}
  pillar: *pillar
  answers:
    - {request: 'GET https://directory.example/api/teams/ops', status: 403, body: the token has expired}
  fails: '403 Forbidden: the token has expired'
