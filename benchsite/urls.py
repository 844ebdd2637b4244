from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from benchsite.access import Role, needs
from benchsite.pages import (
    accounts,
    actions,
    administration,
    api_docs,
    cells,
    experiments,
    health,
    home,
    hosts,
    imports,
    kernels,
    launch,
    notes,
    profiles,
    runs,
    scalability,
    stacks,
)

OF_A_COMPARISON = [
    path("cell/", cells.cell, name="cell"),
    path("scalability/", scalability.scalability),
    path("report.html", experiments.download),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("favicon.ico", needs(Role.ANYONE)(RedirectView.as_view(url="/static/icon.svg"))),
    path("experiments/<int:pk>/headline/", home.headline, name="headline"),
    path("running/", home.running, name="running"),
    path("demo/", launch.demo, name="demo"),
    path("import/", imports.form, name="import"),
    path("import/<int:pk>/undo/", imports.undo, name="import-undo"),
    path("launch/", launch.form, name="launch"),
    path("launch/preview/", launch.preview, name="launch-preview"),
    path("experiments/<int:pk>/", experiments.experiment, name="experiment"),
    path("experiments/<int:pk>/live/", experiments.live, name="experiment-live"),
    path("experiments/<int:pk>/cancel/", actions.cancel, name="experiment-cancel"),
    path("experiments/<int:pk>/retry/", actions.retry, name="experiment-retry"),
    path("experiments/<int:pk>/delete/", actions.delete, name="experiment-delete"),
    path("experiments/<int:pk>/repeat/", actions.repeat, name="experiment-repeat"),
    path("experiments/<int:pk>/annotate/", notes.of_experiment, name="experiment-annotate"),
    path("experiments/<int:pk>/", include(OF_A_COMPARISON)),
    path("experiments/<int:pk>/profile/", actions.profile, name="experiment-profile"),
    path("profiles/<int:pk>/", profiles.profile, name="profile"),
    path("profiles/upload/", stacks.upload, name="profile-upload"),
    path("compare/", experiments.picked, name="picked"),
    path("compare/", include(OF_A_COMPARISON)),
    path("history/", kernels.across, name="history"),
    path("runs/<int:pk>/annotate/", notes.of_run, name="run-annotate"),
    path("runs/<int:pk>/", runs.run, name="run"),
    path("runs/<int:pk>/retry/", runs.retry, name="run-retry"),
    path("runs/<int:pk>/live/", runs.live, name="run-live"),
    path("runs/<int:pk>/cancel/", runs.cancel, name="run-cancel"),
    path("measurements/<int:pk>/raw/", runs.raw, name="raw"),
    path("hosts/", hosts.hosts, name="hosts"),
    path("hosts/add/", hosts.edit, name="host-add"),
    path("hosts/<int:pk>/", hosts.host, name="host"),
    path("hosts/<int:pk>/edit/", hosts.edit, name="host-edit"),
    path("hosts/<int:pk>/pause/", hosts.pause, name="host-pause"),
    path("hosts/<int:pk>/delete/", hosts.delete, name="host-delete"),
    path("hosts/<int:pk>/check/", hosts.check, name="host-check"),
    path("hosts/<int:pk>/allow/", hosts.allow, name="host-allow"),
    path("hosts/<int:pk>/restore/", hosts.restore, name="host-restore"),
    path("hosts/<int:pk>/copies/delete/", hosts.delete_copy, name="host-copies"),
    path("kernels/", kernels.kernels, name="kernels"),
    path("kernels/<int:pk>/", kernels.kernel, name="kernel"),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-in/<str:secret>/", accounts.sign_in_by_link, name="sign-in-link"),
    path("sign-out/", accounts.sign_out, name="sign-out"),
    path("healthz", health.healthz),
    path("administration/", administration.administration, name="administration"),
    path("account/", accounts.account, name="account"),
    path("api/v1/docs/", api_docs.api_docs, name="api-docs"),
    path("api/v1/", include("benchsite.api.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "benchsite.pages.errors.bad_request"
handler404 = "benchsite.pages.errors.not_found"
handler500 = "benchsite.pages.errors.server_error"
