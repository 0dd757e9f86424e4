// Plays a scene on the stand-in a frame at a time. A request is a line that names a method here.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Reflection;
using System.Text.RegularExpressions;
using System.Threading;
using Mien;
using UnityEngine;
using N = System.Numerics;

static class Harness
{
    static readonly Dictionary<string, UnityEngine.Object> things = new Dictionary<string, UnityEngine.Object>();
    static readonly List<object[]> events = new List<object[]>();
    static readonly Dictionary<string, object> answer = new Dictionary<string, object>();

    static MienReceiver Receiver => things.Values.OfType<MienReceiver>().Single();
    static MienDriver Driver => things.Values.OfType<MienDriver>().Single();
    static SkinnedMeshRenderer[] Meshes => Driver.character.GetComponentsInChildren<SkinnedMeshRenderer>(true);

    static void Main()
    {
        for (string line; (line = Console.ReadLine()) != null;)
        {
            string[] words = line.Split('\t');
            answer.Clear();
            typeof(Harness).GetMethod(words[0], BindingFlags.Static | BindingFlags.NonPublic | BindingFlags.IgnoreCase)
                .Invoke(null, words.Skip(1).ToArray<object>());
            answer["log"] = Debug.Logged;
            Console.WriteLine(Json(answer));
            Debug.Logged.Clear();
        }
    }

    static void Stop()
    {
        Broadcast("OnDisable");
        things.Clear();
        events.Clear();
    }

    static void Add(string id, string owner, string type)
    {
        if (type == "GameObject") things[id] = new GameObject(id);
        else if (type == "Transform") things[id] = ((GameObject)things[owner]).transform;
        else things[id] = ((GameObject)things[owner]).AddComponent(typeof(Harness).Assembly.GetTypes().Single(each => each.Name == type));
    }

    // A value is an asset's path, an object's id, or plain; the items of a list end in \x1f.
    static void Set(string id, string name, string value)
    {
        FieldInfo field = things[id].GetType().GetField(name);
        Type type = field.FieldType;
        object made = type == typeof(TextAsset) ? new TextAsset { bytes = File.ReadAllBytes(value) }
            : type == typeof(Shader) ? new Shader()
            : type.IsSubclassOf(typeof(UnityEngine.Object)) ? things.GetValueOrDefault(value)
            : type == typeof(string[]) ? value.Split('\x1f').SkipLast(1).ToArray()
            : type.IsArray ? Array.CreateInstance(type.GetElementType(), 0)
            : type == typeof(bool) ? value == "1" : Convert.ChangeType(value, type, CultureInfo.InvariantCulture);
        field.SetValue(things[id], made);
    }

    static void Start()
    {
        Receiver.streamStarted.AddListener(() => Note("stream_started"));
        Receiver.streamStopped.AddListener(() => Note("stream_stopped"));
        Receiver.faceEntered.AddListener(id => Note("face_entered", id));
        Receiver.faceLeft.AddListener(id => Note("face_left", id));
        Receiver.nodded.AddListener(id => Note("nodded", id));
        Receiver.shookHead.AddListener(id => Note("shook_head", id));
        Receiver.emotionChanged.AddListener((id, code, name) => Note("emotion_changed", id, code, name));
        Receiver.mouthChanged.AddListener((id, code, name) => Note("mouth_changed", id, code, name));
        Receiver.gestureChanged.AddListener((id, code, name, side) => Note("gesture_changed", id, code, name, side));
        Receiver.waved.AddListener((id, side) => Note("waved", id, side));
        Receiver.GetComponent<MienLauncher>().exited.AddListener((status, cause) => Note("exited", status, cause));
        foreach (string step in new[] { "Awake", "OnEnable", "Start" }) Broadcast(step);
    }

    // Replace the character with a turned figure whose one mesh has these shapes, and whose head has axes of its own.
    static void Figure(string headName, string shapes, string alias, string meant)
    {
        Transform root = new GameObject("figure").transform, head = new GameObject(headName).transform, face = new GameObject("face").transform;
        head.SetParent(root, false);
        face.SetParent(head, false);
        root.localRotation = Quaternion.Euler(new Vector3(0, 57, 0));
        head.localRotation = Quaternion.Euler(new Vector3(57, 115, 172));
        face.localRotation = Quaternion.Inverse(head.localRotation);
        Mesh mesh = face.gameObject.AddComponent<SkinnedMeshRenderer>().sharedMesh = new Mesh();
        foreach (string shape in shapes.Split(',')) mesh.AddBlendShapeFrame(shape, 1, null, null, null);
        Driver.character = root;
        Driver.aliases = new[] { new MienDriver.Alias { blendShape = alias, arkitName = meant } };
        Driver.Bind();
    }

    // Replace the character with a turned skeleton. Each row is a bone's name, parent and place.
    static void Humanoid(string rows)
    {
        var bones = new Dictionary<string, Transform> { [""] = new GameObject("figure").transform };
        foreach (string[] words in rows.Split(';').Select(row => row.Split(',')))
        {
            float[] p = words.Skip(2).Select(each => float.Parse(each, CultureInfo.InvariantCulture)).ToArray();
            Transform parent = bones[words[1]], bone = bones[words[0]] = new GameObject(words[0]).transform;
            bone.SetParent(parent, false);
            bone.localPosition = Quaternion.Inverse(parent.rotation) * (new Vector3(p[0], p[1], p[2]) - parent.position);
            bone.localRotation = Quaternion.Euler(new Vector3(57, 115, 172) * bones.Count);
        }
        bones[""].localRotation = Quaternion.Euler(new Vector3(0, 57, 0));
        // As a humanoid avatar maps them.
        Animator animator = bones[""].gameObject.AddComponent<Animator>();
        foreach (var each in bones)
            animator.Bones[Regex.Replace(each.Key, @"Hand(\D+)([123])", found =>
                found.Groups[1].Value.Replace("Pinky", "Little") + new[] { "Proximal", "Intermediate", "Distal" }[found.Groups[2].Value[0] - '1'])] = each.Value;
        Driver.character = bones[""];
        Driver.Bind();
    }

    // Each bone's place within the character, and then its rotation by rows.
    static void Bones()
    {
        var bones = new Dictionary<string, object>();
        answer["bones"] = bones;
        foreach (Transform bone in Driver.character.GetComponentsInChildren<Transform>(true).Where(each => !each.GetComponent<Renderer>()))
        {
            N.Matrix4x4 m = (Driver.character.worldToLocalMatrix * bone.localToWorldMatrix).M;
            bones[bone.name] = Rows(m).Prepend(new[] { m.M41, m.M42, m.M43 });
        }
    }

    static void Hands()
    {
        Face face = Receiver.Faces[0];
        Hand hand = face.Hands["left"];
        N.Vector3 palm = (new Quaternion(hand.Rotation.X, hand.Rotation.Y, hand.Rotation.Z, hand.Rotation.W) * Vector3.forward).V;
        answer["present"] = new[] { hand, face.Hands["right"] }.Concat(Receiver.UnownedHands.Take(2)).Select(each => each.Present);
        answer["gesture"] = hand.Gesture;
        answer["curls"] = hand.Curls;
        answer["position"] = new[] { hand.Position.X, hand.Position.Y, hand.Position.Z };
        answer["palm"] = new[] { palm.X, palm.Y, palm.Z };
        // mcs misplaces the names of a tuple in another assembly's generic type.
        answer["tip"] = new[] { hand.Points[20].Item1, hand.Points[20].Item2 };
        answer["elbow"] = new[] { face.Elbow("right").X, face.Elbow("right").Y, face.Elbow("right").Z };
    }

    static void Voice()
    {
        answer["present"] = Receiver.Voice.Present;
        answer["level"] = Receiver.Voice.Level;
        answer["speaker"] = Receiver.Voice.Speaker;
        answer["visemes"] = Receiver.Voice.Visemes;
        answer["speaking"] = Receiver.Faces[0].Speaking;
    }

    static float[][] Rows(N.Matrix4x4 m) => new[] { new[] { m.M11, m.M21, m.M31 }, new[] { m.M12, m.M22, m.M32 }, new[] { m.M13, m.M23, m.M33 } };

    static void Follow(string slot) => Driver.slot = int.Parse(slot);

    // Over loopback, and each has arrived before the next is sent.
    static void Receive(string datagrams)
    {
        var waiting = (Queue<byte[]>)Private(Private(Receiver, "listener"), "waiting");
        Func<byte[]> newest = () => { lock (waiting) return waiting.LastOrDefault(); };
        using (var client = new UdpClient("127.0.0.1", Receiver.port))
            foreach (string hex in datagrams.Split(','))
            {
                byte[] before = newest();
                client.Send(Enumerable.Range(0, hex.Length / 2).Select(n => Convert.ToByte(hex.Substring(2 * n, 2), 16)).ToArray(), hex.Length / 2);
                while (newest() == before) Thread.Yield();
            }
    }

    static void Frame(string seconds)
    {
        Time.unscaledTimeAsDouble += Time.unscaledDeltaTime = float.Parse(seconds, CultureInfo.InvariantCulture);
        foreach (string step in new[] { "Update", "LateUpdate", "OnGUI" }) Broadcast(step);
        Face face = Receiver.Faces[Driver.slot];
        Transform head = Driver.character.GetComponentsInChildren<Transform>(true).Last(each => each.name == "head" || each.name == "Head" || each.name == "face");
        answer["head"] = Rows((Driver.character.worldToLocalMatrix * head.localToWorldMatrix).M);
        answer["shapes"] = Meshes.SelectMany(mesh => mesh.sharedMesh.Shapes.Select((shape, n) => (mesh.name + "/" + shape.Name, mesh.Share(n))))
            .ToDictionary(each => each.Item1, each => each.Item2);
        answer["events"] = events.ToArray();
        answer["live"] = Receiver.Live;
        answer["caption"] = GUI.Shown;
        answer["face"] = new Dictionary<string, object>
        {
            ["id"] = face.Id, ["emotion"] = face.Emotion, ["scores"] = face.Scores,
            ["box"] = new[] { face.Box.X, face.Box.Y, face.Box.Width, face.Box.Height },
            ["position"] = new[] { face.Position.X, face.Position.Y, face.Position.Z },
            ["gaze"] = new[] { face.Gaze.X, face.Gaze.Y },
        };
        events.Clear();
    }

    static void Part(string name)
    {
        SkinnedMeshRenderer part = Meshes.Single(each => each.name == name);
        Mesh mesh = part.sharedMesh;
        answer["points"] = part.Placed().Select(p => new[] { p.X, p.Y, p.Z });
        answer["normals"] = mesh.normals.Select(n => new[] { n.V.X, n.V.Y, n.V.Z });
        answer["colours"] = mesh.colors.Select(c => new[] { c.r, c.g, c.b });
        answer["uvs"] = mesh.uv.Select(uv => new[] { uv.x, uv.y });
        answer["triangles"] = mesh.triangles;
        answer["png"] = Convert.ToBase64String(part.sharedMaterial.mainTexture?.Png ?? new byte[0]);
    }

    static void Note(params object[] values) => events.Add(values);

    static object Private(object owner, string field) =>
        owner.GetType().GetField(field, BindingFlags.Instance | BindingFlags.NonPublic).GetValue(owner);

    static void Broadcast(string method)
    {
        foreach (var each in things.Values.OfType<MonoBehaviour>().OrderBy(b => b.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0))
            each.GetType().GetMethod(method, BindingFlags.Instance | BindingFlags.NonPublic)?.Invoke(each, null);
    }

    static string Json(object value)
    {
        if (value is string text) return "\"" + string.Concat(text.Select(each => $"\\u{(int)each:x4}")) + "\"";
        if (value is IDictionary map) return "{" + string.Join(",", map.Keys.Cast<object>().Select(key => Json(key) + ":" + Json(map[key]))) + "}";
        if (value is IEnumerable items) return "[" + string.Join(",", items.Cast<object>().Select(Json)) + "]";
        return value is bool yes ? (yes ? "true" : "false") : Convert.ToString(value, CultureInfo.InvariantCulture);
    }
}
