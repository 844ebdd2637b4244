"""The stored results in Django's admin."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from runs import models


class Recorded(admin.ModelAdmin):
    """Rows that only a launch or an import can make whole."""

    def has_add_permission(self, request: HttpRequest, *_: Any) -> bool:
        return False


class VariantInline(admin.TabularInline):
    model = models.Variant
    readonly_fields = ["conditions", "workload"]
    max_num = 0
    show_change_link = True


class MeasurementInline(admin.TabularInline):
    model = models.Measurement
    readonly_fields = ["test", "threads", "metrics", "errors"]
    max_num = 0
    can_delete = False


@admin.register(models.Experiment)
class ExperimentAdmin(admin.ModelAdmin):
    list_display = ["name", "workload", "credit", "created_at"]
    search_fields = ["name", "notes"]
    readonly_fields = ["metrics"]
    inlines = [VariantInline]


@admin.register(models.Variant)
class VariantAdmin(Recorded):
    list_display = ["name", "experiment", "conditions"]
    list_select_related = ["experiment"]
    search_fields = ["name", "experiment__name"]
    readonly_fields = ["experiment", "conditions", "workload"]


@admin.register(models.Plan)
class PlanAdmin(Recorded):
    list_display = ["id", "experiment", "seed", "launched_by", "launched_at"]
    list_select_related = ["experiment"]
    readonly_fields = ["experiment", "text", "seed", "launched_by", "launched_at"]


@admin.register(models.Import)
class ImportAdmin(Recorded):
    list_display = ["name", "experiment", "imported_at"]
    list_select_related = ["experiment"]
    readonly_fields = ["experiment", "name", "digests", "attached", "imported_at"]


@admin.register(models.Run)
class RunAdmin(Recorded):
    list_display = ["id", "experiment", "variant", "host", "repetition", "status", "started_at"]
    list_select_related = ["experiment", "variant", "host"]
    list_filter = ["status", "host"]
    search_fields = ["experiment__name", "variant__name"]
    readonly_fields = [
        field.name
        for field in models.Run._meta.fields
        if field.editable and field.name not in ("id", "excluded", "notes")
    ]
    inlines = [MeasurementInline]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)  # a worker may be writing the other fields
        models.Watch.note_a_change(obj.experiment_id)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        super().delete_model(request, obj)
        models.Watch.note_a_change(obj.experiment_id)

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        experiment_ids = set(queryset.values_list("experiment", flat=True))
        super().delete_queryset(request, queryset)
        for experiment_id in experiment_ids:
            models.Watch.note_a_change(experiment_id)


@admin.register(models.Measurement)
class MeasurementAdmin(Recorded):
    list_display = ["id", "run", "test", "threads", "metrics"]
    list_select_related = ["run__variant", "run__host"]
    search_fields = ["test", "run__experiment__name"]
    readonly_fields = ["run", "test", "threads", "metrics", "errors"]


@admin.register(models.Host)
class HostAdmin(admin.ModelAdmin):
    list_display = ["name", "kind", "address", "user", "checked_at"]
    list_filter = ["kind"]
    search_fields = ["name", "address"]
    readonly_fields = ["facts", "checked_at", "check_error"]


@admin.register(models.Kernel)
class KernelAdmin(admin.ModelAdmin):
    list_display = ["release", "boot_params"]
    search_fields = ["release", "boot_params"]


@admin.register(models.MountOptions)
class MountOptionsAdmin(admin.ModelAdmin):
    list_display = ["filesystem", "options"]
    list_filter = ["filesystem"]
    search_fields = ["options"]


@admin.register(models.Metric)
class MetricAdmin(admin.ModelAdmin):
    list_display = ["name", "unit", "higher_is_better"]
    search_fields = ["name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # measurements refer to metrics by name


@admin.register(models.Registered)
class RegisteredAdmin(admin.ModelAdmin):
    list_display = ["name", "line"]
